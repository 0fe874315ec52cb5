/* An installed lanewise, as an ordinary user meets it. */
#include <unistd.h>

#include "support/check.h"
#include "support/run.h"

#define PREFIX "moved here/opt/lw"

static int install(void **state)
{
    (void)state;
    run_ok("DESTDIR=\"$PWD/staged\" cmake --install '" BUILD_DIR "' --prefix /opt/lw && mv staged 'moved here'");
    run_ok("mkdir 'my work' && cp '" PROGRAM_DIR "/check_cases' 'my work/a program' && chmod -R a+rwX .");
    return 0;
}

static void profile_with(const char *prefix)
{
    const char *as_user = geteuid() ? "" : "setpriv --reuid=65534 --regid=65534 --clear-groups";
    const Run run = run_ok("cd 'my work' && rm -f lanewise.lw && %s env -i HOME=/nonexistent '../%s/bin/lanewise' run "
                           "--engine cpu './a program' barrier_between",
                           as_user, prefix);
    assert_contains(run.err, "reverse<true>");
    assert_contains(run_ok("'%s/bin/lanewise' doctor", prefix).out, "/lib/lanewise\n");
}

static void a_moved_tree_works(void **state)
{
    (void)state;
    profile_with(PREFIX);
}

static void the_deb_works(void **state)
{
    (void)state;
    if (run_shell("command -v dpkg-shlibdeps").status)
        skip();
    run_ok("DEB_COMPRESSION=0 '" SOURCE_DIR "/packaging/deb.sh' '" BUILD_DIR
           "' . && dpkg-deb -x lanewise_*.deb unpacked");
    assert_contains(run_ok("dpkg-deb -f lanewise_*.deb Depends").out, "libsqlite3-0");
    profile_with("unpacked/usr");
}

static void the_man_page_has_every_option(void **state)
{
    (void)state;
    const char *page = read_text(scratch_path(PREFIX "/share/man/man1/lanewise.1"));
    assert_contains(page, ".SS doctor\n");
    assert_contains(page, ".B \\-\\-fail\\-above PERCENT\n");
    assert_contains(page, ".B \\-\\-sample grid|block|warp\n");
}

static const char *bash_completes(const char *words, const char *previous, const char *current)
{
    return run_ok(
               "PATH=\"$PWD/" PREFIX "/bin:$PATH\" bash -c '. \"" PREFIX
               "/share/bash-completion/completions/lanewise\"; "
               "COMP_WORDS=(lanewise %s \"%s\"); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _lanewise lanewise \"%s\" %s; "
               "echo \"${COMPREPLY[*]}\"'",
               words, current, current, previous)
        .out;
}

static void bash_completes_commands_options_and_choices(void **state)
{
    (void)state;
    assert_string_equal(bash_completes("", "lanewise", "ch"), "check\n");
    assert_string_equal(bash_completes("run", "run", "--time"), "--timeout --timeline-only\n");
    assert_string_equal(bash_completes("run --engine", "--engine", ""), "auto cpu gpu\n");
    assert_string_equal(bash_completes("predict --gpu", "--gpu", "h2"), "h200\n");
    assert_string_equal(bash_completes("explain", "explain", "bank"), "bank-conflict\n");
    assert_string_equal(bash_completes("run -- app", "app", "--t"), "\n");
}

static const char CLIENT[] = "#include <lanewise/kernels.h>\n"
                             "int main(void) { return lw_scopy(0, -1, 0, 0) != cudaErrorInvalidValue; }\n";

static void pkg_config_finds_the_kernel_library(void **state)
{
    (void)state;
    scratch_write("client.c", CLIENT);
    run_ok("ln -s '" PREFIX "' plain && export PKG_CONFIG_PATH=plain/lib/pkgconfig && '" NVCC
           "' client.c $(pkg-config --cflags --libs lanewise-kernels) -o client && LD_LIBRARY_PATH=plain/lib ./client");
}

static void cmake_finds_the_kernel_library(void **state)
{
    (void)state;
    scratch_write("client.c", CLIENT);
    scratch_write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.18)\n"
                                    "project(client C)\n"
                                    "find_package(lanewise 0.1 REQUIRED)\n"
                                    "foreach(kind kernels kernels_static)\n"
                                    "    add_executable(${kind} client.c)\n"
                                    "    target_link_libraries(${kind} lanewise::${kind})\n"
                                    "endforeach()\n");
    run_ok("cmake -B made \"-DCMAKE_PREFIX_PATH=$PWD/" PREFIX "\" -DCUDAToolkit_ROOT=\"$(dirname \"$(realpath '" NVCC
           "')\")/..\" && cmake --build made && made/kernels && made/kernels_static");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_moved_tree_works),
        cmocka_unit_test(the_deb_works),
        cmocka_unit_test(the_man_page_has_every_option),
        cmocka_unit_test(bash_completes_commands_options_and_choices),
        cmocka_unit_test(pkg_config_finds_the_kernel_library),
        cmocka_unit_test(cmake_finds_the_kernel_library),
    };
    return cmocka_run_group_tests(tests, install, NULL);
}
