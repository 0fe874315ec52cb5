#include "model/specimen.h"

#include "base/text.h"
#include "ptx/parse.h"
#include "support/check.h"

enum { PROLOGUE = 8 };

Specimen specimen_of(const char *body)
{
    char *text =
        string_printf(".version 8.0\n.target sm_90\n.address_size 64\n"
                      ".shared .align 16 .b8 left[4096];\n.shared .align 16 .b8 right[4096];\n"
                      ".entry k(.param .u64 a, .param .u64 b, .param .u32 n)\n{\n"
                      ".reg .b32 %%r<20>; .reg .b64 %%rd<20>; .reg .f32 %%f<20>; .reg .f64 %%fd<20>;\n"
                      ".reg .pred %%p<20>;\n"
                      "mov.u32 %%r0, %%tid.x; mov.u32 %%r19, %%ctaid.x; ld.param.u32 %%r1, [n];\n"
                      "mad.lo.s32 %%r18, %%r19, 256, %%r0; ld.param.u64 %%rd18, [a]; ld.param.u64 %%rd19, [b];\n"
                      "mad.wide.u32 %%rd0, %%r18, 4, %%rd18; mad.wide.u32 %%rd1, %%r18, 4, %%rd19;\n"
                      "%s\nret;\n}\n",
                      body);
    Error error;
    Specimen self = {.module = ptx_parse(text, strlen(text), &error)};
    free(text);
    if (!self.module)
        fail_msg("%s", error.message);
    self.kernel = model_kernel_open(self.module, ptx_find_function(self.module, "k"));
    self.outline = &self.kernel->parts.items[self.kernel->entry].outline;
    return self;
}

void specimen_free(Specimen *specimen)
{
    work_free(&specimen->work);
    count_set_free(&specimen->counts);
    model_kernel_close(specimen->kernel);
    ptx_module_free(specimen->module);
}

const Site *specimen_site(const Specimen *specimen, uint32_t position)
{
    return &specimen->outline->sites[PROLOGUE + position];
}

static const Stretch *stretch_at(const Outline *outline, uint32_t position)
{
    for (const Stretch *stretch = outline->stretches; stretch < outline->stretches + outline->stretch_count; stretch++)
        if (stretch->begin <= position && position < stretch->end)
            return stretch;
    return NULL;
}

const Stretch *specimen_stretch(const Specimen *specimen, uint32_t position)
{
    return stretch_at(specimen->outline, PROLOGUE + position);
}

static InsnCounts counts_for(const Site *site, uint64_t warps)
{
    InsnCounts counts = {.warps = warps, .lanes = warps * WARP_LANES, .enabled = warps * WARP_LANES};
    if (site->kind >= SITE_LOAD && site->insn->spaces[0] == PTX_GLOBAL) {
        counts.global_requests = warps;
        counts.global_sectors = counts.global_sectors_ideal = warps * site->bytes;
    } else if (site->kind >= SITE_LOAD) {
        counts.shared_requests = counts.shared_wavefronts = counts.shared_wavefronts_ideal = warps;
    }
    return counts;
}

Work *specimen_work(Specimen *specimen, LaunchShape shape, uint64_t turns)
{
    work_free(&specimen->work);
    specimen->counts.rows.count = 0;
    const uint64_t warps = shape.blocks * ((shape.threads + WARP_LANES - 1) / WARP_LANES);
    for (uint32_t at = 0; at < specimen->module->insn_count; at++) {
        const Stretch *stretch = stretch_at(specimen->outline, at);
        const uint64_t visits = warps * (stretch && stretch->loop != PTX_NONE ? turns : 1);
        if (stretch)
            VEC_PUSH(specimen->counts.rows, (CountRow){at, counts_for(&specimen->outline->sites[at], visits)});
    }
    const ModelTarget h100 = data_sheet("h100");
    specimen->work = work_of(specimen->kernel, &specimen->counts, 1, shape, &h100.device);
    VEC_EACH (row, specimen->work.rows)
        row->dram_sectors = row->l2_sectors = row->sectors;
    return &specimen->work;
}

WorkRow *specimen_row(Specimen *specimen, uint32_t position)
{
    return work_row(&specimen->work, PROLOGUE + position);
}

ModelTarget data_sheet(const char *gpu)
{
    ModelTarget target;
    assert_true(device_find(gpu, &target.device, &(Error){0}));
    target.ceilings = ceilings_from_data_sheet(&target.device);
    return target;
}
