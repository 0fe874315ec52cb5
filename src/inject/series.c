#include "inject/series.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/hash.h"

enum {
    FIRST_LAUNCHES = 3,
    FIRST_VARYING_LAUNCHES = 32,
    VARYING_PER_DOUBLING = 4,
    FIRST_SHAPES = 16,
    MANY_LAUNCHES = 512
};

/* What a process may spend on counting: a sum to start with, and a share of the time since its first launch. */
#define FIRST_BUDGET_NS 2e9
#define BUDGET_SHARE 0.03

typedef struct Series {
    uint64_t launches; /* whose counts were not known beforehand */
    uint64_t first_rows_hash;
    bool was_counted, varies, has_ended;
} Series;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t first_launch_ns, spent_ns;
static Map counts_by_parameters;

static bool is_affordable(void)
{
    const uint64_t now_ns = clock_now_ns();
    first_launch_ns = first_launch_ns ? first_launch_ns : now_ns;
    return (double)spent_ns < FIRST_BUDGET_NS + BUDGET_SHARE * (double)(now_ns - first_launch_ns);
}

/* The first few launches, then the 8th, 64th, 512th and so on. Counts that vary are taken every time at first, and
 * then ever more seldom. Beyond the budget, only a kernel's first few shapes are counted, once each. */
static bool is_due(const Series *series, size_t shapes)
{
    const uint64_t number = series->launches, power = UINT64_C(1) << (63 - __builtin_clzll(number));
    const bool is_planned = series->varies
                                ? number <= FIRST_VARYING_LAUNCHES || (double)spent_ns < FIRST_BUDGET_NS / 2 ||
                                      number % (power / VARYING_PER_DOUBLING) == 0
                                : number <= FIRST_LAUNCHES || (number == power && __builtin_ctzll(power) % 3 == 0);
    return (is_planned && is_affordable()) || (number == 1 && shapes <= FIRST_SHAPES);
}

static Series *series_of(Kernel *kernel, const LaunchShape *shape)
{
    uint64_t *entry = map_entry(&kernel->shapes, shape, sizeof *shape);
    if (!*entry)
        *entry = (uintptr_t)alloc_zeroed(1, sizeof(Series));
    return (Series *)(uintptr_t)*entry;
}

static uint64_t hash_parameters(const PtxFunction *entry, const Launch *launch)
{
    uint64_t hash = 0;
    for (uint32_t i = 0; i < entry->parameter_count; i++) {
        const void *bytes = launch_parameter(launch, entry, i);
        hash = hash_bytes(bytes, bytes ? entry->parameters[i]->size : 0, hash);
    }
    return hash;
}

Turn series_next(Kernel *kernel, const Launch *launch)
{
    Turn turn = {.known_counts = LOG_UNKNOWN, .repeats = kernel->traits.repeats};
    turn.parameters_hash = turn.repeats ? hash_parameters(kernel->entry, launch) : 0;
    static _Thread_local struct LastTurn {
        const Kernel *kernel;
        LaunchShape shape;
        Turn turn;
    } last; /* whose counts were known: a loop of one launch takes no lock */
    if (last.kernel == kernel && last.turn.parameters_hash == turn.parameters_hash &&
        memcmp(&last.shape, &launch->shape, sizeof last.shape) == 0)
        return last.turn;
    pthread_mutex_lock(&lock);
    turn.series = series_of(kernel, &launch->shape);
    const uint64_t key[] = {(uintptr_t)turn.series, turn.parameters_hash};
    const uint64_t *known = turn.repeats ? map_find(&counts_by_parameters, key, sizeof key) : NULL;
    if (known) {
        turn.known_counts = (uint32_t)*known;
        last = (struct LastTurn){kernel, launch->shape, turn};
    } else if (!turn.series->has_ended) {
        turn.series->launches++;
        turn.is_due = is_due(turn.series, kernel->shapes.count);
        turn.is_early_repeat = turn.series->was_counted && turn.series->launches < MANY_LAUNCHES;
        turn.is_unaffordable = !turn.is_due && turn.series->launches == 1;
    }
    pthread_mutex_unlock(&lock);
    return turn;
}

void series_charge(uint64_t more_ns)
{
    pthread_mutex_lock(&lock);
    spent_ns += more_ns;
    pthread_mutex_unlock(&lock);
}

void series_add(const Turn *turn, Counted counted)
{
    Series *series = turn->series;
    const uint64_t key[] = {(uintptr_t)series, turn->parameters_hash};
    pthread_mutex_lock(&lock);
    if (!series->was_counted)
        series->first_rows_hash = counted.rows_hash;
    series->was_counted = true;
    series->varies |= counted.rows_hash != series->first_rows_hash;
    if (turn->repeats)
        *map_entry(&counts_by_parameters, key, sizeof key) = counted.id;
    pthread_mutex_unlock(&lock);
}

void series_end(const Turn *turn)
{
    pthread_mutex_lock(&lock);
    turn->series->has_ended = true;
    pthread_mutex_unlock(&lock);
}
