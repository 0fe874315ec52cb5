/* Random kernels give the same counts and results on any number of host threads and with any vector code. */
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/hash.h"
#include "exec/rig.h"
#include "record/settings.h"

enum { PROGRAMS = 150, INPUT_WORDS = 4096, OUTPUT_AT = 4 * INPUT_WORDS, SUMS_AT = 4 * (RIG_WORDS - 64) };

typedef struct Writer {
    Text text;
    uint64_t seed;
    unsigned labels;
} Writer;

static uint32_t pick(Writer *writer, uint32_t limit)
{
    return random_below(&writer->seed, limit);
}

/* Leaves in %r20 an offset below `bytes`, which is a multiple of `size`: strided, permuted or scattered. */
static void write_offset(Writer *writer, uint32_t size, uint32_t bytes)
{
    const uint32_t from = pick(writer, 8), stride = 1 + pick(writer, 33), flip = pick(writer, 2) * pick(writer, 32);
    text_printf(&writer->text, "xor.b32 %%r20, %%r%u, %u; mul.lo.u32 %%r20, %%r20, %u; and.b32 %%r20, %%r20, %u;\n",
                from, flip, stride * size, bytes - size);
}

/* No two threads write one place but by adding, so the results do not depend on their order. */
static void write_access(Writer *writer, uint32_t d)
{
    static const char global[] = "cvt.u64.u32 %rd0, %r20; add.s64 %rd0, %rd0, %data;";
    Text *text = &writer->text;
    switch (pick(writer, 6)) {
    case 0:
        write_offset(writer, 4, OUTPUT_AT);
        text_printf(text, "%s ld.global.u32 %%r%u, [%%rd0];\n", global, d);
        break;
    case 1:
        write_offset(writer, 16, OUTPUT_AT);
        text_printf(text, "%s ld.v4.u32 {%%r21, %%r22, %%r%u, %%r23}, [%%rd0];\n", global, d);
        break;
    case 2:
        write_offset(writer, 4, 4096);
        text_printf(text, "add.u32 %%r20, %%r20, %%r24; ld.shared.u32 %%r%u, [%%r20];\n", d);
        break;
    case 3:
        write_offset(writer, 8, 4096);
        text_printf(text, "add.u32 %%r20, %%r20, %%r24; ld.shared.v2.u32 {%%r%u, %%r21}, [%%r20];\n", d);
        break;
    case 4:
        write_offset(writer, 4, 256);
        text_printf(text, "%s red.global.add.u32 [%%rd0+%d], %%r%u;\n", global, SUMS_AT, d);
        break;
    default: text_printf(text, "st.global.u32 [%%own+%d], %%r%u;\n", OUTPUT_AT, d);
    }
}

static void write_statements(Writer *writer, unsigned depth)
{
    Text *text = &writer->text;
    for (uint32_t left = 1 + pick(writer, 5); left; left--) {
        const uint32_t d = 2 + pick(writer, 6), a = pick(writer, 8), bits = 1 + pick(writer, 63),
                       label = writer->labels++;
        switch (pick(writer, depth < 3 ? 8 : 5)) {
        case 0: text_printf(text, "mad.lo.u32 %%r%u, %%r%u, %u, %%r%u;\n", d, a, bits, d); break;
        case 1:
            text_printf(text, "cvt.rn.f32.u32 %%f0, %%r%u; fma.rn.f32 %%f0, %%f0, 0.37, %%f0; mov.b32 %%r%u, %%f0;\n",
                        a, d);
            break;
        case 2:
        case 3:
        case 4: write_access(writer, d); break;
        case 5:
        case 6:
            text_printf(text, "and.b32 %%r20, %%r%u, %u; setp.eq.u32 %%p0, %%r20, 0; @%%p0 bra L%u;\n", a, bits, label);
            write_statements(writer, depth + 1);
            text_printf(text, "L%u:\n", label);
            break;
        default:
            text_printf(text, "and.b32 %%r%u, %%r%u, 3;\nL%u:\n", 10 + depth, a, label);
            write_statements(writer, depth + 1);
            text_printf(text, "sub.s32 %%r%u, %%r%u, 1; setp.ge.s32 %%p0, %%r%u, 0; @%%p0 bra L%u;\n", 10 + depth,
                        10 + depth, 10 + depth, label);
        }
    }
}

static Rig *open_program(Writer *writer)
{
    text_add(&writer->text,
             "mov.u32 %r0, %t; mov.u32 %r1, %id; mov.u32 %r2, %b; mov.u32 %r3, %t; mov.u32 %r4, %id;\n"
             "mov.u32 %r5, 7; shr.u32 %r6, %t, 2; mov.u32 %r7, %n; mov.u32 %r24, tile; mov.u32 %r21, %t;\n"
             "FILL: mad.lo.u32 %r20, %r21, 4, %r24; st.shared.u32 [%r20], %r21; add.u32 %r21, %r21, %n;\n"
             "setp.lt.u32 %p0, %r21, 1024; @%p0 bra FILL;\n");
    for (int phase = 0; phase < 3; phase++) {
        text_add(&writer->text, "bar.sync 0;\n");
        write_statements(writer, 0);
    }
    text_printf(&writer->text, "xor.b32 %%r2, %%r2, %%r3; st.global.u32 [%%own+%d], %%r2; ret;", OUTPUT_AT);
    return rig_open(".shared .align 16 .b8 tile[4096];", writer->text.bytes);
}

typedef struct Digest {
    uint64_t results, rows, samples, caches;
    uint64_t divergent, wasted_sectors, wasted_wavefronts;
} Digest;

static Digest digest_of(const Rig *rig)
{
    const CountSet *set = &rig->result.counts;
    Digest digest = {.results = hash_bytes(rig->data, RIG_WORDS * sizeof *rig->data, 0)};
    VEC_EACH (row, set->rows) {
        digest.rows = hash_bytes(&row->counts, sizeof row->counts, digest.rows + row->insn);
        digest.divergent += row->counts.divergent;
        digest.wasted_sectors += row->counts.global_sectors - row->counts.global_sectors_ideal;
        digest.wasted_wavefronts += row->counts.shared_wavefronts - row->counts.shared_wavefronts_ideal;
    }
    VEC_EACH (sample, set->samples) {
        digest.samples = hash_bytes(&sample->lanes, sizeof sample->lanes, digest.samples + sample->insn + sample->cost);
        EACH_LANE (lane, sample->lanes) {
            const uint64_t offset = sample->addresses[lane] - (sample->space == PTX_GLOBAL ? (uintptr_t)rig->data : 0);
            digest.samples = hash_bytes(&offset, sizeof offset, digest.samples);
        }
    }
    digest.caches =
        hash_bytes(set->cache.rows.items, set->cache.rows.count * sizeof(CacheRow), set->cache.figures.footprint);
    return digest;
}

static Digest run_program(uint64_t number)
{
    Writer writer = {.seed = number};
    Rig *rig = open_program(&writer);
    for (uint32_t i = 0; i < INPUT_WORDS; i++)
        rig->data[i] = pick(&writer, 1 << 20);
    const uint32_t blocks = 1 + pick(&writer, 24), threads = 1 + pick(&writer, 400);
    rig_run(rig, blocks, threads);
    const Digest digest = digest_of(rig);
    rig_close(rig);
    text_free(&writer.text);
    return digest;
}

/* A process chooses its threads and its vector code once, so each host is a child. */
static const Digest *run_on(const char *threads, const char *simd)
{
    Digest *digests = mmap(NULL, PROGRAMS * sizeof *digests, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        setenv(ENV_THREADS, threads, 1);
        setenv(ENV_SIMD, simd, 1);
        for (uint64_t number = 0; number < PROGRAMS; number++)
            digests[number] = run_program(number);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    return digests;
}

static void counts_depend_on_neither_threads_nor_vector_width(void **state)
{
    (void)state;
    const Digest *expected = run_on("1", "portable");
    unsigned telling = 0;
    for (size_t number = 0; number < PROGRAMS; number++)
        telling += expected[number].divergent && expected[number].wasted_sectors && expected[number].wasted_wavefronts;
    assert_true(telling > PROGRAMS / 2);
    static const char *const hosts[][2] = {{"2", "avx512"}, {"3", "avx2"}, {"7", "portable"}};
    for (size_t host = 0; host < COUNT_OF(hosts); host++) {
        const Digest *got = run_on(hosts[host][0], hosts[host][1]);
        for (size_t number = 0; number < PROGRAMS; number++) {
            const Digest *a = &expected[number], *b = &got[number];
            if (memcmp(a, b, sizeof *a) != 0)
                fail_msg("program %zu on %s threads of %s has other %s", number, hosts[host][0], hosts[host][1],
                         a->results != b->results   ? "results"
                         : a->rows != b->rows       ? "counts"
                         : a->samples != b->samples ? "samples"
                                                    : "cache counts");
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(counts_depend_on_neither_threads_nor_vector_width)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
