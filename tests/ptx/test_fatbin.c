
#include "base/file.h"
#include "fuzz/targets.h"
#include "ptx/source.h"
#include "support.h"

#define SOURCE SOURCE_DIR "/tests/ptx/kernels.cu"
#define OBJECT PROGRAM_DIR "/ptx_kernels.o"
#define LZ4_FATBIN PROGRAM_DIR "/ptx_lz4.fatbin"
#define PLAIN_FATBIN PROGRAM_DIR "/ptx_plain.fatbin"
#define LINES_CUBIN PROGRAM_DIR "/ptx_lines.cubin"
#define STAGE "_ZN6shapes5stageILi100EEEvPi"

static const Image *first_ptx(const Images *images)
{
    for (size_t i = 0; i < images->count; i++)
        if (images->items[i].kind == IMAGE_PTX)
            return &images->items[i];
    fail_msg("there is no PTX");
    return NULL;
}

static void the_best_ptx_is_unpacked(void **state)
{
    (void)state;
    assert_int_equal(first_ptx(images_of(OBJECT))->compression, IMAGE_ZSTD);
    assert_int_equal(parse_ok(ptx_of(OBJECT, 89))->sm, 80);
    assert_int_equal(parse_ok(ptx_of(OBJECT, 120))->sm, 90);
    assert_non_null(fatbin_cubin(images_of(OBJECT), 90));
    assert_null(fatbin_cubin(images_of(OBJECT), 120));
    assert_int_equal(first_ptx(images_of(LZ4_FATBIN))->compression, IMAGE_LZ4);
    assert_string_equal(parse_ok(ptx_of(LZ4_FATBIN, 90))->target, "sm_90a");
}

static void assert_no_ptx(const Images *images, uint32_t sm, const char *message)
{
    Text text = {0};
    Error error;
    assert_false(fatbin_ptx(images, sm, &text, &error));
    assert_contains(error.message, message);
    text_free(&text);
}

static void what_does_not_fit_is_explained(void **state)
{
    (void)state;
    assert_no_ptx(images_of(OBJECT), 75, "a newer GPU (sm_80) than this one (sm_75); build with -arch=sm_75");
    assert_no_ptx(images_of(LZ4_FATBIN), 100, "another GPU (sm_90a)");
    assert_no_ptx(images_of(PLAIN_FATBIN), 90, "only machine code (sm_90); build with -arch=sm_90");
    assert_no_ptx(&(Images){&(Image){.kind = IMAGE_LTO, .sm = 90}, 1, 1}, 90, "-dlto");
    const Image family = {.kind = IMAGE_PTX, .sm = 100, .family_specific = true};
    assert_true(image_fits(&family, 103) && !image_fits(&family, 120));
}

static Text contents_of(const char *path)
{
    Text contents = {0};
    Error error;
    assert_true(file_read(path, SIZE_MAX, &contents, &error));
    return contents;
}

/* As programs hand them to CUDA. */
static void containers_need_no_size(void **state)
{
    (void)state;
    Text fatbin = contents_of(LZ4_FATBIN), cubin = contents_of(LINES_CUBIN);
    const struct {
        uint32_t magic, version;
        const void *fatbin, *name;
    } wrapper = {0x466243B1, 1, fatbin.bytes, NULL};
    const void *containers[] = {&wrapper, cubin.bytes, "// .target sm_10\n.version 8.0\n.target sm_86\n"};
    Images images = {0};
    Error error;
    for (size_t i = 0; i < COUNT_OF(containers); i++)
        assert_true(fatbin_list(containers[i], SIZE_MAX, &images, &error));
    assert_int_equal(images.count, 3);
    assert_true(images.items[0].arch_specific && images.items[1].sm == 90 && images.items[2].sm == 86);
    assert_int_equal(images.items[1].size, cubin.length);
    assert_false(fatbin_list("", SIZE_MAX, &images, &error));
    VEC_FREE(images);
    text_free(&fatbin);
    text_free(&cubin);
}

static void resources_are_what_ptxas_says(void **state)
{
    (void)state;
    scratch_write("kernels.ptx", ptx_of(OBJECT, 80));
    for (int sm = 80; sm <= 90; sm += 10) { /* only the second counts the reserved shared memory in */
        const Run run = run_ok("'" NVCC "' -cubin -arch=sm_%d -Xptxas=-v,-e," STAGE " kernels.ptx", sm);
        Text cubin = contents_of(scratch_path("kernels.cubin"));
        KernelResources resources;
        assert_false(cubin_resources(cubin.bytes, cubin.length, "stage", &resources));
        assert_true(cubin_resources(cubin.bytes, cubin.length, STAGE, &resources));
        char *said = string_printf("Used %u registers, used 1 barriers, %u bytes cumulative stack size, %u bytes smem",
                                   resources.registers, resources.local_bytes, resources.shared_bytes);
        assert_contains(run.err, said);
        free(said);
        text_free(&cubin);
    }
}

static void assert_line(const PtxModule *module, const char *mnemonic, const char *marker)
{
    const uint32_t line = line_with(SOURCE, marker);
    for (const PtxInsn *insn = module->insns; insn < module->insns + module->insn_count; insn++) {
        if (!string_starts_with(insn->mnemonic, mnemonic))
            continue;
        const PtxLocation *location = ptx_user_location(module, insn);
        assert_non_null(location);
        assert_string_equal(location->file, SOURCE);
        assert_int_equal(location->line, line);
        return;
    }
    fail_msg("there is no %s", mnemonic);
}

static void lines_are_the_users_even_in_recovered_ptx(void **state)
{
    (void)state;
    const char *const paths[] = {OBJECT, LINES_CUBIN, PROGRAM_DIR "/ptx_debug.cubin"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        const PtxModule *module = parse_ok(ptx_of(paths[i], 90));
        assert_int_equal(module->debug, i == 2);
        assert_line(module, module->debug ? "ld.f32" : "ld.global.f32", "/* inlined load */");
        assert_line(module, "atom", "/* atomic */");
        assert_line(module, "rcp.approx.ftz.f64", "/* library call */");
        assembled(module->text);
    }
}

static void a_lie_about_the_size_is_damage(void **state)
{
    (void)state;
    const Image *sound[] = {first_ptx(images_of(OBJECT)), first_ptx(images_of(LZ4_FATBIN))};
    for (size_t i = 0; i < COUNT_OF(sound); i++) {
        const size_t claims[] = {0, sound[i]->unpacked_size - 1, sound[i]->unpacked_size + 1, INT32_MAX, SIZE_MAX};
        for (size_t c = 0; c < COUNT_OF(claims); c++) {
            Image image = *sound[i];
            image.unpacked_size = claims[c];
            assert_no_ptx(&(Images){&image, 1, 1}, 90, "the fatbin is damaged");
        }
    }
}

static size_t peak_address_space(void)
{
    return strtoull(strstr(read_text("/proc/self/status"), "VmPeak:") + strlen("VmPeak:"), NULL, 10) << 10;
}

/* The bytes are many, so that by their number alone the claim could be true. */
static void a_lie_allocates_nothing_large(void **state)
{
    (void)state;
    enum { PACKED_BYTES = 4 << 20, CLAIM = 1000 << 20, ROOM = 200 << 20 };
    const Image *sound[] = {first_ptx(images_of(OBJECT)), first_ptx(images_of(LZ4_FATBIN))};
    for (size_t i = 0; i < COUNT_OF(sound); i++) {
        Image image = *sound[i];
        image.bytes = memcpy(arena_alloc(test_arena(), PACKED_BYTES, 1), image.bytes, image.size);
        image.size = PACKED_BYTES;
        image.unpacked_size = CLAIM;
        const size_t before = peak_address_space();
        assert_no_ptx(&(Images){&image, 1, 1}, 90, "does not unpack");
        assert_true(peak_address_space() < before + ROOM);
        image.unpacked_size = (size_t)2 * CLAIM;
        assert_no_ptx(&(Images){&image, 1, 1}, 90, "the limit is 1024 MB");
    }
}

/* Each copy has its exact size, so that the sanitizers see any read past it. */
static bool accepts_copy(const Text *contents, size_t size, size_t damaged)
{
    uint8_t *copy = memcpy(malloc(size + !size), contents->bytes, size);
    if (damaged < size)
        copy[damaged] ^= 0xA5;
    const bool accepted = fuzz_binary(copy, size);
    free(copy);
    return accepted;
}

static void damage_anywhere_is_survived(void **state)
{
    (void)state;
    enum { TRIALS = 150 };
    const char *const paths[] = {OBJECT, LZ4_FATBIN, LINES_CUBIN};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        Text contents = contents_of(paths[i]);
        assert_true(accepts_copy(&contents, contents.length, SIZE_MAX));
        unsigned refused = 0;
        for (size_t trial = 0; trial < TRIALS; trial++) {
            assert_false(accepts_copy(&contents, trial * contents.length / (TRIALS + TRIALS / 10), SIZE_MAX));
            refused += !accepts_copy(&contents, contents.length, trial);
            refused += !accepts_copy(&contents, contents.length, trial * contents.length / TRIALS);
        }
        assert_true(refused);
        text_free(&contents);
    }
}

static void a_host_binary_shows_its_runtime(void **state)
{
    (void)state;
    run_ok("strip '" PROGRAM_DIR "/ptx_linked.so' -o stripped.so && '" NVCC
           "' -shared -cudart shared -nodlink -o shared.so "
           "-Xlinker=--no-as-needed,-rpath,/somewhere -x c /dev/null");
    Binary binary;
    Error error;
    assert_true(binary_open(&binary, PROGRAM_DIR "/ptx_linked.so", &error));
    assert_true(binary.is_host && binary.has_static_runtime && !binary.runtime_is_stripped && !binary.needs_cuda);
    binary_close(&binary);
    assert_true(binary_open(&binary, scratch_path("stripped.so"), &error));
    assert_true(binary.has_static_runtime && binary.runtime_is_stripped && binary.modules.count == 1);
    binary_close(&binary);
    assert_true(binary_open(&binary, scratch_path("shared.so"), &error));
    assert_true(!binary.has_static_runtime && binary.needs_cuda && binary.is_dynamic && !binary.modules.count);
    assert_string_equal(binary.run_path, "/somewhere");
    binary_close(&binary);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_ptx_is_unpacked),
        cmocka_unit_test(what_does_not_fit_is_explained),
        cmocka_unit_test(containers_need_no_size),
        cmocka_unit_test(resources_are_what_ptxas_says),
        cmocka_unit_test(lines_are_the_users_even_in_recovered_ptx),
        cmocka_unit_test(a_lie_about_the_size_is_damage),
        cmocka_unit_test(a_lie_allocates_nothing_large),
        cmocka_unit_test(damage_anywhere_is_survived),
        cmocka_unit_test(a_host_binary_shows_its_runtime),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
