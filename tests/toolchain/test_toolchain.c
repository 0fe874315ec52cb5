/* Scripts stand in for nvcc and ptxas here, to show how they are called. The tests of the PTX reader and of
 * `lanewise run` use the real ones. */
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "support/check.h"
#include "support/run.h"
#include "toolchain/tool.h"
#include "toolchain/toolchain.h"

static const char *path_before;

static void write_tool(const char *name, const char *script)
{
    char *text = string_printf("#!/bin/sh\ncd '%s'\n%s\n", scratch_folder(), script);
    assert_int_equal(chmod(scratch_write(name, text), 0700), 0);
    free(text);
}

static int use_stand_ins(void **state)
{
    (void)state;
    path_before = path_before ? path_before : getenv("PATH");
    char *path = string_printf("%s:%s", scratch_folder(), path_before);
    setenv("PATH", path, true);
    free(path);
    setenv("XDG_CACHE_HOME", scratch_folder(), true);
    unsetenv("NVCC_APPEND_FLAGS");
    unsetenv("NVCC_PREPEND_FLAGS");
    write_tool("nvcc",
               "[ $1 = --list-gpu-arch ] && echo compute_75 compute_90 compute_80 || printf '<%s>' \"$@\" > called");
    write_tool("ptxas", "echo $1 >> calls; grep -q bad \"$3\" && echo \"ptxas $3, line 1; error : bad\" && exit 255\n"
                        "cp \"$3\" \"$5\"");
    return 0;
}

static const char *nvcc_arguments(const char *flags, unsigned sm)
{
    Error error;
    if (!toolchain_compile("my app.cu", flags, sm, "out", &error))
        fail_msg("%s", error.message);
    return read_text(scratch_path("called"));
}

static void nvcc_gets_what_the_flags_lack(void **state)
{
    (void)state;
    assert_string_equal(nvcc_arguments(NULL, 90), "<my app.cu><-arch=sm_90><-lineinfo><-g><-o><out>");
    assert_string_equal(nvcc_arguments("-G -DA='b c'", 89), "<my app.cu><-arch=sm_80><-g><-G><-DA=b c><-o><out>");
    assert_string_equal(nvcc_arguments("-arch sm_75", 90), "<my app.cu><-lineinfo><-g><-arch><sm_75><-o><out>");
    setenv("NVCC_APPEND_FLAGS", "-O3 -gencode=arch=compute_80,code=sm_80", true);
    assert_string_equal(nvcc_arguments("", 90), "<my app.cu><-lineinfo><-g><-o><out>");
    unsetenv("NVCC_APPEND_FLAGS");

    Error error;
    assert_false(toolchain_compile("app.cu", "'open", 90, "out", &error));
    assert_contains(error.message, "quote");
    assert_false(toolchain_compile("app.cu", NULL, 70, "out", &error));
    assert_contains(error.message, "too new to build for sm_70");
    write_tool("nvcc", "exit 3");
    assert_false(toolchain_compile("app.cu", NULL, 90, "out", &error));
    assert_string_equal(error.message, "cannot compile app.cu: nvcc failed with status 3");
}

static void assemble(const char *ptx, unsigned sm)
{
    Text cubin = {0};
    Error error;
    if (!toolchain_assemble(ptx, strlen(ptx), sm, &cubin, &error))
        fail_msg("%s", error.message);
    assert_string_equal(cubin.bytes, ptx);
    text_free(&cubin);
}

static void cubins_are_cached_until_damaged(void **state)
{
    (void)state;
    assemble(".target sm_80\n", 90);
    assemble(".target sm_80\n", 90);
    assemble(".target sm_80\n", 86);
    assemble(".target sm_90a\n", 90);
    run_ok("for file in lanewise/cubins/*; do truncate -s -1 $file; done");
    assemble(".target sm_80\n", 90);
    assert_string_equal(read_text(scratch_path("calls")), "-arch=sm_90\n-arch=sm_86\n-arch=sm_90a\n-arch=sm_90\n");

    Text cubin = {0};
    Error error;
    assert_false(toolchain_assemble("bad", 3, 90, &cubin, &error));
    assert_string_equal(error.message, "ptxas refused the PTX: line 1; error : bad");
}

static void the_cache_is_private_and_bounded(void **state)
{
    (void)state;
    char *folder = toolchain_cache_folder("test");
    run_ok("cd '%s' && echo 1234 > new && echo 1234 > old && touch -d yesterday old", folder);
    toolchain_cache_trim(folder, 9);
    assert_string_equal(run_ok("ls '%s'", folder).out, "new\n");
    assert_int_equal(chmod(folder, 0777), 0);
    assert_null(toolchain_cache_folder("test"));

    assert_int_equal(chmod(folder, 0755), 0);
    free(toolchain_cache_folder("test"));
    assert_string_equal(run_ok("stat -c %%a '%s'", folder).out, "700\n");
    free(folder);

    run_ok("mkdir -m 777 open && mkdir -m 1777 sticky");
    setenv("XDG_CACHE_HOME", scratch_path("open"), true);
    assert_null(toolchain_cache_folder("test"));
    setenv("XDG_CACHE_HOME", scratch_path("sticky"), true);
    assert_non_null(folder = toolchain_cache_folder("test"));
    free(folder);
}

/* The stand-in's cubin is its PTX, so each answer can be checked. Every other child also empties the cache. */
static bool assemble_while_others_do(unsigned child)
{
    char *folder = toolchain_cache_folder("cubins");
    bool ok = true;
    for (unsigned round = 0; ok && round < 24; round++) {
        char *ptx = string_printf("%0*u\n", 200000, round % 3);
        Text cubin = {0};
        ok = toolchain_assemble(ptx, strlen(ptx), 90, &cubin, &(Error){0}) && strcmp(cubin.bytes, ptx) == 0;
        if (child % 2 && round % 4 == 0)
            toolchain_cache_trim(folder, 0);
        text_free(&cubin);
        free(ptx);
    }
    return ok;
}

static void runs_share_the_cache_safely(void **state)
{
    (void)state;
    pid_t children[4];
    for (unsigned i = 0; i < COUNT_OF(children); i++)
        if ((children[i] = fork()) == 0)
            _exit(!assemble_while_others_do(i));
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        int status;
        assert_true(waitpid(children[i], &status, 0) == children[i] && status == 0);
    }
    assert_string_equal(run_ok("find lanewise/cubins -name '*.tmp'").out, "");
}

static void tools_are_found_under_cuda_home(void **state)
{
    (void)state;
    Error error;
    assert_null(tool_find("rare-tool", &error));
    assert_contains(error.message, "rare-tool was not found");
    run_ok("mkdir -p home/bin && cp nvcc home/bin/rare-tool");
    setenv("CUDA_HOME", scratch_path("home"), true);
    char *found = tool_find("rare-tool", &error);
    assert_string_equal(found, scratch_path("home/bin/rare-tool"));
    free(found);
}

static volatile sig_atomic_t children_heard;

static void reap_any_child(int number)
{
    (void)number;
    children_heard++;
    wait(NULL);
}

static void the_program_neither_sees_nor_infects_a_tool(void **state)
{
    (void)state;
    const char *const script[] = {"/bin/sh", "-c", "echo \"[$LD_AUDIT$CUDA_INJECTION64_PATH$KEPT]\" >&2; exit 7", NULL};
    setenv("LD_AUDIT", "audit.so", true);
    setenv("CUDA_INJECTION64_PATH", "inject.so", true);
    setenv("KEPT", "kept", true);
    void (*const handlers[])(int) = {SIG_IGN, reap_any_child};
    for (size_t i = 0; i < 2; i++) {
        signal(SIGCHLD, handlers[i]);
        Text output = {0};
        Error error;
        assert_false(tool_run(script, &output, &error));
        assert_string_equal(error.message, "sh failed with status 7");
        assert_string_equal(output.bytes, "[kept]\n");
        text_free(&output);
        assert_ptr_equal(signal(SIGCHLD, SIG_DFL), handlers[i]);
    }
    unsetenv("LD_AUDIT");
    assert_int_equal(children_heard, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nvcc_gets_what_the_flags_lack),
        cmocka_unit_test(cubins_are_cached_until_damaged),
        cmocka_unit_test(the_cache_is_private_and_bounded),
        cmocka_unit_test(runs_share_the_cache_safely),
        cmocka_unit_test(tools_are_found_under_cuda_home),
        cmocka_unit_test(the_program_neither_sees_nor_infects_a_tool),
    };
    return cmocka_run_group_tests(tests, use_stand_ins, NULL);
}
