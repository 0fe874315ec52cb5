#include "model/kernel_parts.h"

static int by_first_insn(const void *left, const void *right)
{
    const PtxInsn *a = ((const Part *)left)->outline.function->insns,
                  *b = ((const Part *)right)->outline.function->insns;
    return (a > b) - (a < b);
}

static uint32_t declared_frame(const Outline *outline)
{
    enum { CALL_BYTES = 32, ALIGNMENT = 8 };
    uint64_t bytes = outline->calls && !outline->function->is_kernel ? CALL_BYTES : 0;
    for (uint32_t i = 0; i < outline->function->variable_count; i++) {
        const PtxVariable *variable = outline->function->variables[i];
        /* Large arguments are passed on the stack. */
        if (variable->space == PTX_LOCAL || (variable->space == PTX_PARAM && variable->size > CALL_BYTES))
            bytes += ROUND_UP(variable->size, ALIGNMENT);
    }
    return (uint32_t)MIN_OF(bytes, 1u << 20);
}

static void number_parts(ModelKernel *self, const PtxFunction *kernel)
{
    if (self->parts.count)
        qsort(self->parts.items, self->parts.count, sizeof(Part), by_first_insn);
    VEC_EACH (part, self->parts) {
        const PtxFunction *function = part->outline.function;
        if (function == kernel)
            self->entry = (uint32_t)(part - self->parts.items);
        part->first_site = self->site_count;
        part->first_stretch = self->stretch_count;
        self->declared_frame += declared_frame(&part->outline);
        self->site_count += function->insn_count;
        self->stretch_count += part->outline.stretch_count;
        for (uint32_t at = 0; at < part->outline.stretch_count; at++) {
            const Stretch *stretch = &part->outline.stretches[at];
            const uint32_t nodes = MAX_OF(stretch->once.node_count, stretch->unrolled.node_count);
            self->most_slots = MAX_OF(self->most_slots, function->register_count + nodes);
        }
    }
}

ModelKernel *model_kernel_open(const PtxModule *module, const PtxFunction *kernel)
{
    ModelKernel *self = alloc_zeroed(1, sizeof *self);
    self->module = module;
    Arena scratch = {0};
    const PtxReach reach = ptx_reach(module, kernel, &scratch);
    uint32_t *shared_offsets = ARENA_NEW(&scratch, uint32_t, module->variable_count);
    ptx_shared_layout(module, &reach, shared_offsets);
    for (uint32_t i = 0; i < module->function_count; i++) {
        const PtxFunction *function = module->functions[i];
        if (reach.functions[i] && function->insn_count && (function == kernel || !function->is_kernel))
            VEC_PUSH(self->parts, (Part){.outline = outline_of(module, function, shared_offsets, &self->arena)});
    }
    number_parts(self, kernel);
    arena_free(&scratch);
    return self;
}

void model_kernel_close(ModelKernel *kernel)
{
    if (!kernel)
        return;
    VEC_FREE(kernel->parts);
    arena_free(&kernel->arena);
    free(kernel);
}

const PtxModule *model_kernel_module(const ModelKernel *kernel)
{
    return kernel->module;
}

static int against_part(const void *key, const void *part)
{
    const PtxFunction *function = ((const Part *)part)->outline.function;
    const uint32_t insn = *(const uint32_t *)key, first = function->insns->index;
    return insn < first ? -1 : insn - first >= function->insn_count;
}

const Part *kernel_part_of(const ModelKernel *kernel, uint32_t insn)
{
    return kernel->parts.count ? bsearch(&insn, kernel->parts.items, kernel->parts.count, sizeof(Part), against_part)
                               : NULL;
}

const Site *kernel_site_of(const ModelKernel *kernel, uint32_t insn)
{
    const Part *part = kernel_part_of(kernel, insn);
    return part ? &part->outline.sites[insn - part->outline.function->insns->index] : NULL;
}
