#include "advice/rules/sector_cure.h"

#include <inttypes.h>
#include <math.h>

#include "advice/hints.h"
#include "record/access.h"

enum { WIDEST_ACCESS = 16, LARGEST_GROUP = 128, LARGEST_STRUCT = 256 }; /* bytes; a longer stride is taken for a row */
enum { SHORTEST_SHARED_LIST = 8, LARGEST_UNROLLING = 32, SHORTEST_SHARED_ROW = 128 }; /* elements */

static uint64_t offset_in_stride(const AccessSample *sample, uint64_t stride)
{
    return sample->addresses[__builtin_ctz(sample->lanes)] % stride;
}

/* Whether its loop goes through the bytes up to the next thread's, and does not jump beyond them. */
static bool loop_walks_chunk(const Access *access)
{
    const Step *step = access->step;
    const double advance = step->loop ? fabs(step_stride(step, step->loop, PTX_GLOBAL)) : 0;
    return advance > 0 && advance <= (double)access->layout.stride &&
           advance <= LARGEST_UNROLLING * access->sample.size;
}

/* Not so the two ways of a branch. */
static bool run_by_same_threads(const Subject *subject, const Step *a, const Step *b)
{
    const double most = 0.75 * (double)subject->shape.blocks * subject->shape.threads;
    const FunctionCode *code = a->code;
    return (a->work->lanes > most && b->work->lanes > most) ||
           (code == b->code && code->flow.block_of[a->insn - code->function->insns] ==
                                   code->flow.block_of[b->insn - code->function->insns]);
}

/* Whether threads also use the element next to this one, in another field or another iteration. */
static bool has_neighbour(const Subject *subject, const Access *access)
{
    const uint64_t stride = access->layout.stride, size = access->sample.size;
    const uint64_t offset = offset_in_stride(&access->sample, stride);
    VEC_EACH (step, subject->steps) {
        const AccessSample *other =
            step->counts->global_requests ? entry_sample(subject->entry, step->insn->index, PTX_GLOBAL) : NULL;
        if (!other || !other->lanes || !run_by_same_threads(subject, step, access->step) ||
            !origin_equals(step_address(step, PTX_GLOBAL).origin, access->address.origin))
            continue;
        const uint64_t apart = (offset_in_stride(other, stride) + stride - offset) % stride;
        if ((apart == size || apart == stride - size) && layout_of(other).stride == stride)
            return true;
    }
    return loop_walks_chunk(access);
}

static CureKind cure_for_stride(const Context *context, const AccessLine *line)
{
    const Access *access = &line->worst;
    const uint64_t stride = access->layout.stride, elements = stride / access->sample.size;
    const bool walks_on = has_neighbour(context->subject, access);
    const ProfileEntry *entry = context->subject->entry;
    /* Were y to pick the column, a row would need an element for most of its values. */
    const bool is_row = context->has_second_axis && 2 * elements >= (uint64_t)entry->grid.y * entry->block.y;
    const bool walks_down_column = is_row && stride >= (walks_on ? LARGEST_GROUP : SECTOR_BYTES);
    if (stride <= LARGEST_STRUCT && line_mentions_field(line->place))
        return CURE_FIELDS;
    if (walks_down_column && !context->walks_along_rows)
        return CURE_SWAP;
    if (walks_down_column)
        return walks_on && access->step->loop && access->insn->op == PTX_OP_LD ? CURE_TRANSPOSED_COPY : CURE_TILE;
    if (!walks_on)
        return CURE_STRIDE;
    if (stride <= WIDEST_ACCESS && (stride & (stride - 1)) == 0 && access_is_steady(access))
        return CURE_VECTOR;
    if (stride < LARGEST_GROUP)
        return CURE_SMALL_GROUP;
    const Step *step = access->step;
    const bool is_long = step->loop && sharing_loop(&context->sharing, step) == step->loop &&
                         elements >= SHORTEST_SHARED_ROW && context->sharing.longest.iterations >= SHORTEST_SHARED_ROW;
    return is_long && !context->subject->cooperates ? CURE_WARP_PER_ROW : CURE_INTERLEAVE;
}

/* The lanes that a list is worth, if the line goes through one that the data points to; else 0. */
static uint64_t lanes_for_list(const Subject *subject, const AccessLine *line)
{
    double entries = 0;
    VEC_EACH (access, line->accesses) {
        const Step *step = access->step;
        const double advance =
            step->loop && !step->loop->recurs ? step_stride(step, step->loop, PTX_GLOBAL) / step_bytes(step) : 0;
        if (advance > 0 && advance <= LARGEST_UNROLLING)
            entries =
                fmax(entries, step->work->lanes * advance / loop_run(subject, step->code, step->loop).entry_lanes);
    }
    return entries < SHORTEST_SHARED_LIST ? 0 : (uint64_t)fmin(WARP_LANES, exp2(floor(log2(entries / 2))));
}

Cure sector_cure_for(const Context *context, const AccessLine *line)
{
    const Access *access = &line->worst;
    Cure cure = {.line = line};
    if (!access_has_pattern(access)) {
        cure.elements = access->address.spread == SPREAD_DATA ? lanes_for_list(context->subject, line) : 0;
        cure.kind = cure.elements ? CURE_SHARE_LIST : access->address.spread == SPREAD_DATA ? CURE_SORT : CURE_SCATTER;
    } else if (access->layout.kind == LAYOUT_ROWS) {
        cure.kind = context->subject->entry->block.x < WARP_LANES ? CURE_WIDER_BLOCK : CURE_WHOLE_ROWS;
        cure.misaligned = access->layout.run_lanes * access->sample.size >= SECTOR_BYTES;
    } else {
        cure.kind = cure_for_stride(context, line);
        if (cure.kind >= CURE_VECTOR)
            cure.elements = access->layout.stride / access->sample.size;
    }
    return cure;
}

void sector_cure_describe(const Cure *cure, Text *evidence)
{
    const Access *access = &cure->line->worst;
    if (cure->kind == CURE_SORT || cure->kind == CURE_SHARE_LIST)
        text_add(evidence, "the addresses come from data and are scattered");
    else if (cure->kind == CURE_SCATTER)
        text_add(evidence, "the addresses are scattered");
    else if (access->layout.kind == LAYOUT_ROWS)
        text_printf(evidence, "a warp covers separate rows of only %u bytes%s",
                    access->layout.run_lanes * access->sample.size,
                    cure->misaligned ? ", which start in the middle of a sector" : "");
    else
        text_printf(evidence, "neighbouring threads are %" PRIu64 " bytes apart", access->layout.stride);
}

static const char *vector_of(uint64_t bytes)
{
    return bytes == 16 ? "float4" : bytes == 8 ? "float2" : bytes == 4 ? "uchar4" : "uchar2";
}

void sector_cure_word(const Context *context, const Cure *cure, const char *arrays, Text *fix)
{
    const uint64_t elements = cure->elements;
    switch (cure->kind) {
    case CURE_FIELDS:
        text_add(fix, "This is an array of structs. Keep one array per field instead (x[i], not p[i].x), so that "
                      "neighbouring threads use neighbouring addresses.");
        break;
    case CURE_SWAP:
        text_add(fix, "threadIdx.x walks down a column, one row per thread. Swap the roles of x and y, so that "
                      "threadIdx.x picks the column (the last index).");
        break;
    case CURE_TILE:
        text_printf(fix,
                    "threadIdx.x walks down a column here, but along a row elsewhere. Pass %s through a __shared__ "
                    "tile of [32][33], so that both go along rows.",
                    arrays);
        break;
    case CURE_TRANSPOSED_COPY:
        text_printf(fix,
                    "threadIdx.x picks the row here, but the column elsewhere. Read from a transposed copy of %s, "
                    "so that it picks the column here too.",
                    arrays);
        break;
    case CURE_VECTOR:
        text_printf(fix,
                    "Each thread goes through its own %" PRIu64 " elements of %s, one at a time. Move them at "
                    "once, as a vector such as %s. If they are a struct, declare it __align__(%" PRIu64 ").",
                    elements, arrays, vector_of(cure->line->worst.layout.stride), cure->line->worst.layout.stride);
        break;
    case CURE_SMALL_GROUP:
        text_printf(fix,
                    "Each thread goes through its own %" PRIu64 " elements of %s, one at a time. If they are the "
                    "fields or channels of one item, keep one array for each. If not, let thread t take elements t, "
                    "t + threads and so on, as a grid-stride loop does.",
                    elements, arrays);
        break;
    case CURE_INTERLEAVE:
        text_printf(fix,
                    "Each thread goes through its own row or chunk of %" PRIu64 " elements. Store %s transposed, "
                    "with element k of thread t at k * threads + t. If any thread may take any element, just index "
                    "it that way, as a grid-stride loop does.",
                    elements, arrays);
        break;
    case CURE_WARP_PER_ROW:
        text_printf(fix,
                    "Each thread goes through its own row or chunk of %" PRIu64 " elements. Give each row of %s to "
                    "a warp instead, with 32 times the threads: lane l takes elements l, l + 32 and so on%s.",
                    elements, arrays,
                    context->sharing.sums ? ", keeps its sum in a local variable, and __shfl_down_sync combines the 32"
                                          : "");
        break;
    case CURE_STRIDE:
        text_printf(fix,
                    "The index grows by %" PRIu64 " from one thread to the next. Make it grow by 1: store %s "
                    "transposed (or as one array per field), or let threadIdx.x pick its last index.",
                    elements, arrays);
        break;
    case CURE_WIDER_BLOCK:
        text_printf(fix, "Make blockDim.x 32 instead of %u, so that a warp stays in one row.",
                    context->subject->entry->block.x);
        if (context->subject->cooperates)
            text_add(fix, " Widen the tile to match, and let a thread take several rows if the block grows too large.");
        break;
    case CURE_WHOLE_ROWS: text_add(fix, "Give the 32 threads of a warp consecutive elements of one row."); break;
    case CURE_SHARE_LIST:
        text_printf(fix,
                    "Each thread walks its own list in %s. Let %" PRIu64 " neighbouring lanes share a list: lane l "
                    "takes entries l, l + %" PRIu64 " and so on, and __shfl_down_sync combines their results.",
                    arrays, elements, elements);
        break;
    case CURE_SORT:
        text_printf(fix,
                    "Sort or renumber the items so that neighbouring threads get nearby indices into %s. A "
                    "small table can go in __shared__ memory.",
                    arrays);
        break;
    case CURE_SCATTER:
        text_printf(fix,
                    "Choose the index so that neighbouring threads get neighbouring elements of %s, or move a "
                    "block of it in order and do the scattered part in __shared__ memory.",
                    arrays);
        break;
    }
    if (cure->misaligned)
        text_add(fix, " Or start each row at a multiple of 32 bytes: pad the rows (cudaMallocPitch), and avoid offsets "
                      "such as +1.");
}

void sector_cures_share_swap(CureList *cures)
{
    bool swaps = false;
    VEC_EACH (cure, *cures)
        swaps |= cure->kind == CURE_SWAP;
    VEC_EACH (cure, *cures)
        if (swaps && cure->kind >= CURE_SMALL_GROUP && cure->kind <= CURE_STRIDE &&
            !(cure->line->worst.address.inputs & INPUT_YZ))
            *cure = (Cure){.kind = CURE_SWAP, .line = cure->line};
}
