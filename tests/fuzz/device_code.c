#include "fuzz/targets.h"

#include <string.h>

#include "ptx/elf.h"
#include "ptx/fusion.h"
#include "ptx/link.h"
#include "ptx/mix.h"
#include "ptx/parse.h"
#include "ptx/print.h"

static bool analyse(const char *text, size_t length)
{
    Error error;
    PtxModule *module = ptx_parse(text, length, &error);
    if (!module)
        return false;
    Arena arena = {0};
    uint32_t *offsets = ARENA_NEW(&arena, uint32_t, module->variable_count);
    for (uint32_t i = 0; i < module->function_count; i++) {
        const PtxFunction *function = module->functions[i];
        const PtxReach reach = ptx_reach(module, function, &arena);
        ptx_shared_layout(module, &reach, offsets);
        ptx_mix(module, &reach);
        ptx_flow(function, &arena);
        ptx_fusions(function, &arena);
        ptx_parameter_offset(function, function->parameter_count);
    }
    Text printed = {0};
    ptx_print(module, &printed);
    text_free(&printed);
    arena_free(&arena);
    ptx_module_free(module);
    return true;
}

bool fuzz_text(const uint8_t *bytes, size_t size)
{
    const uint8_t *feed = memchr(bytes, '\f', size);
    const size_t first = feed ? (size_t)(feed - bytes) : size;
    Text units[2] = {0}, linked = {0};
    text_append(&units[0], bytes, first);
    text_append(&units[1], feed ? feed : bytes, feed ? size - first : size);
    Error error;
    const bool accepted = analyse(units[0].bytes, units[0].length);
    if (accepted && ptx_link(units, 2, &linked, &error))
        analyse(linked.bytes, linked.length);
    text_free(&units[0]);
    text_free(&units[1]);
    text_free(&linked);
    return accepted;
}

static bool read_module(const Images *images)
{
    enum { SM = 90 };
    Error error;
    Text ptx = {0}, cubin = {0};
    CubinKernels kernels = {0};
    const bool accepted = fatbin_ptx(images, SM, &ptx, &error) && analyse(ptx.bytes, ptx.length);
    const Image *image = fatbin_cubin(images, SM);
    if (image && fatbin_unpack(image, &cubin, &error))
        cubin_kernels(cubin.bytes, cubin.length, &kernels);
    VEC_FREE(kernels);
    text_free(&cubin);
    text_free(&ptx);
    return accepted;
}

bool fuzz_binary(const uint8_t *bytes, size_t size)
{
    Binary binary;
    Error error;
    bool accepted = false;
    if (binary_read(&binary, bytes, size, &error))
        VEC_EACH (images, binary.modules)
            accepted |= read_module(images);
    binary_close(&binary);
    return accepted;
}
