/* A block runs on one host thread, so its barriers need no locks. */
#include "isa/mbarrier.h"

#include <string.h>

/* The layout of an mbarrier is the implementation's own. What `arrive` returns is a copy from before the arrival. */
typedef struct Barrier {
    uint64_t expected : 20, pending : 20;
    uint64_t transactions : 21; /* bytes still to come, modulo 2^21 */
    uint64_t : 2;
    uint64_t phase : 1;
} Barrier;
_Static_assert(sizeof(Barrier) == sizeof(uint64_t), "an mbarrier is one word");

enum { COUNT_MASK = (1 << 20) - 1, TRANSACTION_MASK = (1 << 21) - 1 };

typedef enum BarrierAction {
    INIT,
    INVAL,
    ARRIVE,
    ARRIVE_DROP,
    TEST_WAIT,
    TRY_WAIT,
    PENDING_COUNT,
    EXPECT_TX,
    COMPLETE_TX,
} BarrierAction;
#define BARRIER_MODIFIERS "init inval arrive arrive_drop test_wait try_wait pending_count expect_tx complete_tx"

typedef struct BarrierOp {
    BarrierAction action;
    PtxSpace space;
    bool expects; /* an arrival's operand counts bytes to expect, not arrivals */
    bool by_parity;
} BarrierOp;

static Barrier barrier_in(const void *word)
{
    Barrier barrier;
    memcpy(&barrier, word, sizeof barrier);
    return barrier;
}

/* False if there are more arrivals than the phase has room for. */
static bool update_barrier(const BarrierOp *op, Barrier *barrier, uint32_t operand)
{
    if (op->action == INIT || op->action == INVAL) {
        const uint32_t count = op->action == INIT ? operand : 0;
        *barrier = (Barrier){.expected = count & COUNT_MASK, .pending = count & COUNT_MASK};
        return true;
    }
    if (op->action == EXPECT_TX || op->expects)
        barrier->transactions = (barrier->transactions + operand) & TRANSACTION_MASK;
    if (op->action == COMPLETE_TX)
        barrier->transactions = (barrier->transactions - operand) & TRANSACTION_MASK;
    const uint32_t arrivals = op->action != ARRIVE && op->action != ARRIVE_DROP ? 0 : op->expects ? 1 : operand;
    if (arrivals > barrier->pending)
        return false;
    if (op->action == ARRIVE_DROP)
        barrier->expected = (barrier->expected - arrivals) & COUNT_MASK;
    barrier->pending = (barrier->pending - arrivals) & COUNT_MASK;
    if (!barrier->pending && !barrier->transactions)
        *barrier = (Barrier){.expected = barrier->expected, .pending = barrier->expected, .phase = !barrier->phase};
    return true;
}

static LaneMask lanes_at(const IsaRow addresses, LaneMask lanes, uint64_t address)
{
    LaneMask found = 0;
    EACH_LANE (lane, lanes)
        found |= (LaneMask)(addresses[lane] == address) << lane;
    return found;
}

/* Lanes that name the same barrier take their turns within one access. `operands` and `states` may be NULL. */
static bool update_barriers(const BarrierOp *op, IsaContext *context, LaneMask lanes, const IsaRow addresses,
                            const uint64_t *operands, uint64_t *states)
{
    uint8_t data[WARP_LANES][16] = {{0}};
    for (LaneMask group; lanes; lanes &= ~group) {
        const uint32_t first = (uint32_t)__builtin_ctz(lanes);
        group = lanes_at(addresses, lanes, addresses[first]);
        if (op->action != INIT &&
            !context->access(context, ISA_LOAD, op->space, 1u << first, addresses, 8, data, false))
            return false;
        Barrier barrier = barrier_in(data[first]);
        EACH_LANE (lane, group) {
            if (states)
                memcpy(&states[lane], &barrier, sizeof barrier);
            if (!update_barrier(op, &barrier, operands ? (uint32_t)operands[lane] : 1))
                return context->fault(context, lane, "an mbarrier has more arrivals than it was initialised to expect");
        }
        EACH_LANE (lane, group)
            memcpy(data[lane], &barrier, sizeof barrier);
        if (!context->access(context, ISA_STORE, op->space, group, addresses, 8, data, false))
            return false;
    }
    return true;
}

static bool run_barrier_update(const IsaForm *form, IsaContext *context, LaneMask lanes, const IsaRow *in, IsaRow *out)
{
    return update_barriers(form->detail, context, lanes, in[0], form->input_count > 1 ? in[1] : NULL,
                           form->output_count ? out[0] : NULL);
}

bool mbarrier_complete_bytes(IsaContext *context, LaneMask lanes, const IsaRow addresses, const IsaRow bytes)
{
    return update_barriers(&(BarrierOp){COMPLETE_TX, .space = PTX_SHARED}, context, lanes, addresses, bytes, NULL);
}

static bool run_barrier_test(const IsaForm *form, IsaContext *context, LaneMask lanes, const IsaRow *in, IsaRow *out)
{
    const BarrierOp *op = form->detail;
    uint8_t data[WARP_LANES][16];
    if (!context->access(context, ISA_LOAD, op->space, lanes, in[0], 8, data, false))
        return false;
    EACH_LANE (lane, lanes)
        out[0][lane] =
            barrier_in(data[lane]).phase != (op->by_parity ? in[1][lane] & 1 : barrier_in(&in[1][lane]).phase);
    return true;
}

static bool run_pending_count(const IsaForm *form, IsaContext *context, LaneMask lanes, const IsaRow *in, IsaRow *out)
{
    (void)form, (void)context;
    EACH_LANE (lane, lanes)
        out[0][lane] = barrier_in(&in[0][lane]).pending;
    return true;
}

static PtxSpace take_barrier_address(IsaDecoder *decoder)
{
    isa_take_type(decoder, ONLY(B64));
    isa_add_inputs(decoder, PTX_U64, 1);
    return isa_take_space(decoder, 1 << PTX_GENERIC | 1 << PTX_SHARED);
}

static void decode_barrier(IsaDecoder *decoder)
{
    BarrierOp op = {.action = isa_require(decoder, BARRIER_MODIFIERS)};
    if (op.action == PENDING_COUNT) {
        isa_add_outputs(decoder, PTX_U32, 1);
        isa_add_inputs(decoder, isa_take_type(decoder, ONLY(B64)), 1);
        isa_set_run(decoder, run_pending_count, NULL, 0);
        return;
    }
    op.space = take_barrier_address(decoder);
    isa_take_ordering(decoder);
    const uint32_t operands = decoder->insn->operand_count;
    if (op.action == TEST_WAIT || op.action == TRY_WAIT) {
        op.by_parity = isa_take(decoder, "parity");
        isa_add_outputs(decoder, PTX_PRED, 1);
        isa_add_inputs(decoder, op.by_parity ? PTX_U32 : PTX_B64, 1);
        isa_add_inputs(decoder, PTX_U32, op.action == TRY_WAIT && operands > 3); /* how long to wait */
        decoder->form->polls = true;
    } else if (op.action == ARRIVE || op.action == ARRIVE_DROP) {
        op.expects = isa_take_any(decoder, "expect_tx noComplete") == 0;
        isa_add_outputs(decoder, PTX_B64, 1);
        isa_add_inputs(decoder, PTX_U32, op.expects || operands > 2);
    } else {
        isa_add_inputs(decoder, PTX_U32, op.action != INVAL);
    }
    isa_set_run(decoder, decoder->form->polls ? run_barrier_test : run_barrier_update, &op, sizeof op);
}

/* Without .noinc, it adds to the pending count the very arrival that it makes. */
void mbarrier_decode_arrival_after_copies(IsaDecoder *decoder)
{
    isa_require(decoder, "arrive");
    const BarrierOp op = {ARRIVE, .space = take_barrier_address(decoder)};
    isa_set_run(decoder, isa_take(decoder, "noinc") ? run_barrier_update : isa_run_nothing, &op, sizeof op);
}

bool isa_decode_mbarrier(IsaDecoder *decoder)
{
    if (decoder->insn->op != PTX_OP_MBARRIER)
        return false;
    decode_barrier(decoder);
    return true;
}
