/* What a twin does at each function, block and instruction. */
#pragma once

#include "twin/emit.h"

#define VARIABLE_REGISTER "lw$variable"

void probe_function_entry(const Emitter *emitter);
void probe_block_entry(const Emitter *emitter);
/* Takes note of an instruction's guard and addresses. The code that counts them waits in the tally, to be placed
 * anywhere before the next call or the end of the block. */
void probe_insn(const Emitter *emitter, const PtxInsn *insn, const InsnPlan *plan);
/* Adds up the counters in registers, for the lanes that a ret or exit takes; for all if `insn` is NULL. */
void probe_function_exit(const Emitter *emitter, const PtxInsn *insn);
/* Before a block's branch, or at its end if it has none: counts the lanes that go on to bare blocks, and
 * places the tally. Outside loops it also adds up those lanes' registers. */
void probe_bare_edges(const Emitter *emitter);
/* Takes the place of a trap or a failed assertion. */
void probe_failure(const Emitter *emitter, const PtxInsn *insn);
/* Puts an address within a bound variable into VARIABLE_REGISTER. False if the variable is not bound. */
bool probe_bound_variable(const Emitter *emitter, const PtxVariable *variable, uint64_t offset);
