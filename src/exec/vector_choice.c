/* Chooses among the builds of the vector folder, and among their ops. */
#include "base/map.h"
#include "exec/vector/parts.h"
#include "record/settings.h"

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define HAS_WIDE_BUILDS
#endif

DECLARE_PARTS(portable)
#ifdef HAS_WIDE_BUILDS
DECLARE_PARTS(avx2)
DECLARE_PARTS(avx512)
#endif

static VectorCode chosen;
static Map ops_by_mnemonic;
static atomic_bool ready;

static void choose_code(void)
{
#ifdef HAS_WIDE_BUILDS
    const char *setting = getenv(ENV_SIMD);
    __builtin_cpu_init();
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                      __builtin_cpu_supports("bmi2") && !(setting && strcmp(setting, "portable") == 0);
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd") &&
                        !(setting && strcmp(setting, "avx2") == 0);
    if (avx512) {
        INSTALL_PARTS(avx512, &chosen);
        return;
    }
    if (avx2) {
        INSTALL_PARTS(avx2, &chosen);
        return;
    }
#endif
    INSTALL_PARTS(portable, &chosen);
}

static void set_up(void)
{
    static const char *const spellings[VECTOR_OP_COUNT] = {
#define VECTOR_OP(id, mnemonics, ...) [VECTOR_##id] = (mnemonics),
#include "exec/vector/arithmetic.def"
    };
    choose_code();
    for (uint64_t op = VECTOR_NONE + 1; op < VECTOR_OP_COUNT; op++)
        for (const char *at = spellings[op]; *at; at += strspn(at, " ")) {
            const size_t length = strcspn(at, " ");
            *map_entry(&ops_by_mnemonic, at, length) = op;
            at += length;
        }
    ready = true;
}

const VectorCode *vector_code(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!ready)
        pthread_once(&once, set_up);
    return &chosen;
}

VectorOp vector_op_for(const char *mnemonic)
{
    vector_code();
    const uint64_t *op = map_find(&ops_by_mnemonic, mnemonic, strlen(mnemonic));
    return op ? (VectorOp)*op : VECTOR_NONE;
}
