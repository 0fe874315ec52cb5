#include "predict/fit.h"

#include <stdio.h>

#include "base/label.h"

/* From the target notes of the PTX ISA. Conversions and arithmetic of bfloat16 and FP8 are left out, since CUDA's
 * headers have other code for them on older GPUs. The first row that matches counts. */
static const struct {
    const char *word; /* part of the mnemonic, or NULL for any */
    PtxOp op;
    uint32_t least_sm, most_sm; /* the second is 0 if every later GPU has it */
} needs[] = {
    {NULL, PTX_OP_WGMMA, 90, 90},        {NULL, PTX_OP_SETMAXNREG, 90, 0}, {".bulk", PTX_OP_CP, 90, 0},
    {NULL, PTX_OP_TENSORMAP, 90, 0},     {NULL, PTX_OP_STMATRIX, 90, 0},   {NULL, PTX_OP_MAPA, 90, 0},
    {NULL, PTX_OP_MULTIMEM, 90, 0},      {NULL, PTX_OP_ELECT, 90, 0},      {NULL, PTX_OP_GRIDDEPCONTROL, 90, 0},
    {".cluster", PTX_OP_BARRIER, 90, 0}, {".b128", PTX_OP_ATOM, 90, 0},    {".e4m3", PTX_OP_MMA, 89, 0},
    {".e5m2", PTX_OP_MMA, 89, 0},        {NULL, PTX_OP_CP, 80, 0},         {NULL, PTX_OP_MBARRIER, 80, 0},
    {NULL, PTX_OP_REDUX, 80, 0},         {".bf16", PTX_OP_WMMA, 80, 0},    {".tf32", PTX_OP_WMMA, 80, 0},
    {".f64", PTX_OP_WMMA, 80, 0},        {".s8", PTX_OP_WMMA, 72, 0},      {".u8", PTX_OP_WMMA, 72, 0},
    {NULL, PTX_OP_WMMA, 70, 0},          {".bf16", PTX_OP_MMA, 80, 0},     {".tf32", PTX_OP_MMA, 80, 0},
    {".f64", PTX_OP_MMA, 80, 0},         {".m8n8k4", PTX_OP_MMA, 70, 0},   {".m8n8", PTX_OP_MMA, 75, 0},
    {".m16n8k8", PTX_OP_MMA, 75, 0},     {NULL, PTX_OP_MMA, 80, 0},        {NULL, PTX_OP_LDMATRIX, 75, 0},
    {NULL, PTX_OP_MOVMATRIX, 75, 0},     {NULL, PTX_OP_MATCH, 70, 0},      {NULL, PTX_OP_NANOSLEEP, 70, 0},
    {NULL, PTX_OP_DP4A, 61, 0},          {NULL, PTX_OP_DP2A, 61, 0},       {"add.f64", PTX_OP_ATOM, 60, 0},
    {"add.f64", PTX_OP_RED, 60, 0},
};

enum { EVERY_NEED_MET = 90 };

static bool has_instruction(const PtxInsn *insn, const Device *device, char *reason, size_t size)
{
    if (device->sm == EVERY_NEED_MET)
        return true;
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if (needs[i].op != insn->op || (needs[i].word && !strstr(insn->mnemonic, needs[i].word)))
            continue;
        if (device->sm >= needs[i].least_sm && (!needs[i].most_sm || device->sm <= needs[i].most_sm))
            return true;
        snprintf(reason, size, "it uses %.*s, which needs compute capability %u.%u%s; this GPU has %u.%u",
                 (int)MIN_OF(strlen(insn->mnemonic), 48u), insn->mnemonic, needs[i].least_sm / 10,
                 needs[i].least_sm % 10, needs[i].most_sm ? "" : " or later", device->sm / 10, device->sm % 10);
        return false;
    }
    return true;
}

static bool block_fits(LaunchShape shape, const Device *device, char *reason, size_t size)
{
    if (shape.shared_bytes > device->max_shared_per_block)
        snprintf(reason, size, "a block needs %u KiB of shared memory, and this GPU allows %u KiB",
                 shape.shared_bytes / 1024 + (shape.shared_bytes % 1024 != 0), device->max_shared_per_block / 1024);
    else if (!occupancy_of(device, shape.threads, shape.registers, shape.shared_bytes).blocks_per_sm)
        snprintf(reason, size, "a block of %u threads with %u registers each does not fit on a multiprocessor",
                 shape.threads, shape.registers);
    else
        return true;
    return false;
}

bool launch_fits(const ProfileEntry *entry, const EntryModel *model, const Device *device, char *reason, size_t size)
{
    if (!block_fits(entry_shape(entry), device, reason, size))
        return false;
    if (!model)
        return true;
    const Traffic *traffic = &model->work.traffic;
    if (traffic->source != TRAFFIC_GUESSED && traffic->footprint > (double)device->memory_bytes) {
        snprintf(reason, size, "it touches %s of memory, and this GPU has %s", label_bytes(traffic->footprint).text,
                 label_bytes((double)device->memory_bytes).text);
        return false;
    }
    const PtxModule *module = entry->kernel->module->ptx;
    const PtxFunction *function = ptx_find_function(module, entry->kernel->symbol);
    if (function->required_cluster.x && device->sm < 90) {
        snprintf(reason, size, "it runs in clusters, which need compute capability 9.0 or later; this GPU has %u.%u",
                 device->sm / 10, device->sm % 10);
        return false;
    }
    VEC_EACH (row, model->work.rows)
        if (!has_instruction(&module->insns[row->insn], device, reason, size))
            return false;
    return true;
}
