#include "exec/rig.h"

#include "ptx/parse.h"

Rig *rig_open(const char *prelude, const char *body)
{
    Rig *rig = alloc_zeroed(1, sizeof *rig);
    char *text = string_printf(".version 8.0\n.target sm_90\n.address_size 64\n%s\n"
                               ".visible .entry kernel(.param .u64 data) {\n"
                               ".reg .pred %%p<32>; .reg .b16 %%h<32>; .reg .b32 %%r<32>, %%t, %%id, %%b, %%n;\n"
                               ".reg .b64 %%rd<32>, %%data, %%own, %%step; .reg .f32 %%f<32>;\n"
                               "ld.param.u64 %%data, [data]; mov.u32 %%t, %%tid.x; mov.u32 %%b, %%ctaid.x;\n"
                               "mov.u32 %%n, %%ntid.x; mad.lo.u32 %%id, %%b, %%n, %%t;\n"
                               "mul.wide.u32 %%step, %%id, 4; add.s64 %%own, %%data, %%step;\n%s\n}\n",
                               prelude, body);
    Error error;
    Device device;
    rig->ptx = ptx_parse(text, strlen(text), &error);
    free(text);
    rig->memory = exec_memory_create();
    if (!rig->ptx || !device_find(DEVICE_DEFAULT, &device, &error) ||
        !(rig->module = exec_module_load(rig->ptx, &device, rig->memory, NULL, &error)))
        fail_msg("%s", error.message);
    rig->data = memset(aligned_alloc(256, RIG_WORDS * sizeof *rig->data), 0, RIG_WORDS * sizeof *rig->data);
    exec_memory_map(rig->memory, rig->data, RIG_WORDS * sizeof *rig->data);
    rig->launch.parameters = &rig->data;
    return rig;
}

ExecStatus rig_launch(Rig *rig, uint32_t blocks, uint32_t threads)
{
    Error error;
    ExecKernel *kernel = exec_kernel(rig->module, ptx_find_function(rig->ptx, "kernel"), &error);
    if (!kernel)
        fail_msg("%s", error.message);
    rig->launch.grid = (Dim3){blocks, 1, 1};
    rig->launch.block = (Dim3){threads, 1, 1};
    exec_launch(kernel, &rig->launch, &rig->result);
    return rig->result.status;
}

void rig_run(Rig *rig, uint32_t blocks, uint32_t threads)
{
    if (rig_launch(rig, blocks, threads) != EXEC_OK)
        fail_msg("%s\n%s", rig->result.error.message, rig->ptx->text);
}

void rig_close(Rig *rig)
{
    exec_result_free(&rig->result);
    exec_module_unload(rig->module);
    exec_memory_destroy(rig->memory);
    ptx_module_free(rig->ptx);
    free(rig->data);
    free(rig);
}

InsnCounts rig_counts(const Rig *rig, const char *part)
{
    for (const PtxInsn *insn = rig->ptx->insns; insn < rig->ptx->insns + rig->ptx->insn_count; insn++) {
        if (!memmem(rig->ptx->text + insn->text_begin, insn->text_end - insn->text_begin, part, strlen(part)))
            continue;
        VEC_EACH (row, rig->result.counts.rows)
            if (row->insn == insn->index)
                return row->counts;
        return (InsnCounts){0};
    }
    fail_msg("no instruction holds \"%s\"", part);
    return (InsnCounts){0};
}
