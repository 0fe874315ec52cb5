#include <string.h>
#include <wordexp.h>

#include "base/vec.h"
#include "toolchain/tool.h"
#include "toolchain/toolchain.h"

static bool names_option(const char *word, const char *option)
{
    const size_t length = strlen(option);
    return strncmp(word, option, length) == 0 && (!word[length] || strchr("= \t", word[length]));
}

/* Whether the flags, or those that nvcc takes from the environment, have one of these options. */
static bool has_option(const wordexp_t *flags, const char *const *options)
{
    const char *const extras[] = {getenv("NVCC_PREPEND_FLAGS"), getenv("NVCC_APPEND_FLAGS")};
    for (; *options; options++) {
        for (size_t i = 0; i < flags->we_wordc; i++)
            if (names_option(flags->we_wordv[i], *options))
                return true;
        for (size_t i = 0; i < COUNT_OF(extras); i++)
            for (const char *at = extras[i]; at && *at; at += strcspn(at, " \t"), at += strspn(at, " \t"))
                if (names_option(at, *options))
                    return true;
    }
    return false;
}

/* The newest architecture that this nvcc knows and the GPU can run, or 0. */
static unsigned newest_known(const char *nvcc, unsigned sm)
{
    static const char prefix[] = "compute_";
    Text list = {0};
    Error ignored;
    unsigned best = tool_run((const char *[]){nvcc, "--list-gpu-arch", NULL}, &list, &ignored) ? 0 : sm;
    for (const char *at = text_string(&list); (at = strstr(at, prefix)); at++) {
        const unsigned known = (unsigned)strtoul(at + strlen(prefix), NULL, 10);
        if (known <= sm && known > best)
            best = known;
    }
    text_free(&list);
    return best;
}

static bool run_nvcc(const char *nvcc, const char *source, const wordexp_t *flags, unsigned sm, const char *output,
                     Error *error)
{
    static const char *const arch_options[] = {"-arch", "--gpu-architecture", "-gencode", "--generate-code", NULL};
    static const char *const line_options[] = {"-G", "--device-debug", "-lineinfo", "--generate-line-info", NULL};
    const bool needs_arch = !has_option(flags, arch_options);
    const unsigned arch = needs_arch ? newest_known(nvcc, sm) : 0;
    if (needs_arch && !arch)
        return error_set(error, "%s is too new to build for sm_%u; choose a newer GPU with --gpu, or an older nvcc",
                         nvcc, sm);
    char *arch_flag = string_printf("-arch=sm_%u", arch);
    char *source_path = string_printf("%s%s", *source == '-' ? "./" : "", source);
    VEC(const char *) arguments = {0};
    VEC_PUSH(arguments, nvcc);
    VEC_PUSH(arguments, source_path);
    if (needs_arch)
        VEC_PUSH(arguments, arch_flag);
    if (!has_option(flags, line_options))
        VEC_PUSH(arguments, "-lineinfo");
    VEC_PUSH(arguments, "-g"); /* for the host lines of the timeline; it changes no code */
    for (size_t i = 0; i < flags->we_wordc; i++)
        VEC_PUSH(arguments, flags->we_wordv[i]);
    VEC_PUSH(arguments, "-o");
    VEC_PUSH(arguments, output);
    VEC_PUSH(arguments, NULL);
    const bool ok = tool_run(arguments.items, NULL, error) || error_prefix(error, "cannot compile %s", source);
    VEC_FREE(arguments);
    free(source_path);
    free(arch_flag);
    return ok;
}

bool toolchain_compile(const char *source, const char *flags, unsigned sm, const char *output, Error *error)
{
    wordexp_t words;
    if (wordexp(flags ? flags : "", &words, WRDE_NOCMD) != 0)
        return error_set(error,
                         "cannot split the nvcc flags into words; close each quote, and quote any of |&;<>(){}`");
    char *nvcc = tool_find("nvcc", error);
    const bool ok = nvcc && run_nvcc(nvcc, source, &words, sm, output, error);
    free(nvcc);
    wordfree(&words);
    return ok;
}
