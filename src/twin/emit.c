#include "twin/emit.h"

void emit(const Emitter *emitter, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(emitter->out, format, arguments);
    va_end(arguments);
    text_add(emitter->out, "\n\t");
}

void emit_registers(const Emitter *emitter)
{
    emit(emitter, "\n\t.reg .pred lw$on, lw$first, lw$p, lw$q;");
    emit(emitter, ".reg .b32 lw$lane, lw$below, lw$active, lw$lanes, lw$same, lw$start, lw$group, lw$cost;");
    emit(emitter, ".reg .b32 lw$a, lw$b, lw$c; .reg .b64 lw$buffer, lw$address, lw$wide;");
    emit(emitter, "mov.u32 lw$lane, %%laneid; mov.u32 lw$below, %%lanemask_lt; mov.u64 lw$buffer, " TWIN_BUFFER ";");
}

void emit_linear_index(const Emitter *emitter, const char *result, const char *name)
{
    emit(emitter, "mov.u32 %s, %%%s.z;", result, name);
    for (const char *axis = "yx"; *axis; axis++)
        emit(emitter, "mov.u32 lw$b, %%n%s.%c; mov.u32 lw$c, %%%s.%c; mad.lo.u32 %s, %s, lw$b, lw$c;", name, *axis,
             name, *axis, result, result);
}
