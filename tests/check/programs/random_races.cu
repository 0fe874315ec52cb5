// random_races SEED: runs random accesses to global or shared memory, and prints whether any two of them race.
// Threads mostly keep to slots of their own, so a race hangs on one stray access.
#include <algorithm>
#include <numeric>

#include "cases.h"
#include "support/random.h"

enum { BLOCKS = 5, THREADS = 300, ALL = BLOCKS * THREADS, STEPS = 6, MOST_BYTES = 16, REGIONS = 3, IDLE = -1 };
enum { WARP = 32, TEAM = 2 * WARP, TEAMS = THREADS / TEAM };

struct Step {
    int bytes;
    bool stores, atomic, barrier_first, warp_sync_first, team_sync_first;
    int offsets[ALL];
};

// No two threads store the same value, which would be no race.
template <class T> __device__ void touch(char *at, bool stores, unsigned *sum)
{
    union {
        T whole;
        unsigned short parts[sizeof(T) / 2];
    } value;
    for (unsigned short &part : value.parts)
        part = global_index() + 1;
    if (stores)
        *(T *)at = value.whole;
    else
        value.whole = *(T *)at;
    for (unsigned short part : value.parts)
        *sum += part;
}

template <bool SHARED> __global__ void follow(const Step *steps, char *memory, unsigned *sums)
{
    __shared__ __align__(MOST_BYTES) char tile[(REGIONS + 1) * THREADS * MOST_BYTES];
    unsigned sum = 0;
    for (const Step *step = steps; step < steps + STEPS; step++) {
        if (step->barrier_first)
            __syncthreads();
        if (step->warp_sync_first)
            __syncwarp();
        if (step->team_sync_first && threadIdx.x < TEAMS * TEAM)
            asm volatile("bar.sync %0, %1;" ::"r"(1 + threadIdx.x / TEAM), "n"(int(TEAM)) : "memory");
        const int offset = step->offsets[global_index()];
        char *at = (SHARED ? tile : memory) + offset;
        if (offset != IDLE && step->atomic)
            atomicExch((unsigned *)at, (global_index() + 1) * 0x10001u);
        else if (offset != IDLE && step->bytes == 2)
            touch<short>(at, step->stores, &sum);
        else if (offset != IDLE && step->bytes == 4)
            touch<int>(at, step->stores, &sum);
        else if (offset != IDLE && step->bytes == 8)
            touch<long>(at, step->stores, &sum);
        else if (offset != IDLE)
            touch<int4>(at, step->stores, &sum);
    }
    sums[global_index()] = sum;
}

static uint64_t seed;

static int below(int limit)
{
    return (int)random_below(&seed, limit);
}

// Each thread's slot: in order, transposed or shuffled.
static std::vector<int> random_layout(int count)
{
    std::vector<int> slots(count);
    std::iota(slots.begin(), slots.end(), 0);
    const int kind = below(4);
    for (int i = 0; i < count; i++)
        if (kind == 0)
            slots[i] = i % 20 * (count / 20) + i / 20;
        else if (kind == 1)
            std::swap(slots[i], slots[below(i + 1)]);
    return slots;
}

static void make_steps(Step *steps, bool shared)
{
    const int count = shared ? THREADS : ALL, slot_bytes = 2 << below(4), first = below(100);
    const std::vector<int> slots = random_layout(count);
    const bool by_warp = below(2);            // lanes then swap slots within their warp, mostly with a sync between
    const bool by_team = by_warp && below(2); // and within a team of warps
    for (Step *step = steps; step < steps + STEPS; step++) {
        step->bytes = below(2) ? slot_bytes : std::min(slot_bytes, 2 << below(4));
        step->stores = below(2);
        step->atomic = step->stores && step->bytes == 4 && below(2);
        step->barrier_first = below(by_warp ? 12 : 4) == 0;
        step->warp_sync_first = by_warp ? below(12) != 0 : below(4) == 0;
        step->team_sync_first = by_team && below(12) != 0;
        const int swap = by_warp ? below(4) : 0, team_swap = by_team ? below(2) * WARP : 0;
        const int region = below(REGIONS), within = below(slot_bytes / step->bytes) * step->bytes, idling = below(4);
        for (int i = 0; i < ALL; i++) {
            const bool idle = idling == 0 ? below(3) == 0 : idling == 1 && i % THREADS >= 200;
            const int partner =
                (i - i % THREADS + (i % THREADS ^ swap ^ (i % THREADS < TEAMS * TEAM ? team_swap : 0))) % count;
            step->offsets[i] = idle ? IDLE : (first + region * count + slots[partner]) * slot_bytes + within;
        }
    }
    Step &stray = steps[below(STEPS)];
    const int thread = below(ALL), near = std::clamp(thread + below(80) - 40, 0, ALL - 1);
    const int theirs = steps[below(STEPS)].offsets[below(2) ? near : below(ALL)];
    if (theirs != IDLE)
        stray.offsets[thread] = theirs / stray.bytes * stray.bytes;
}

// For two threads of a block, and steps a <= b.
static bool is_ordered(const Step *steps, int a, int b, int one, int other)
{
    for (const Step *step = steps + a + 1; step <= steps + b; step++) {
        const bool team_meets = step->team_sync_first && one / TEAM == other / TEAM && one / TEAM < TEAMS;
        if (step->barrier_first || team_meets || (step->warp_sync_first && one / WARP == other / WARP))
            return true;
    }
    return false;
}

static bool has_race(const Step *steps, bool shared)
{
    for (int a = 0; a < STEPS; a++)
        for (int b = a; b < STEPS; b++)
            for (int i = 0; (steps[a].stores || steps[b].stores) && !(steps[a].atomic && steps[b].atomic) && i < ALL;
                 i++)
                for (int j = 0, one = steps[a].offsets[i]; one != IDLE && j < ALL; j++) {
                    const int other = steps[b].offsets[j];
                    if (other != IDLE && one < other + steps[b].bytes && other < one + steps[a].bytes && i != j &&
                        (i / THREADS == j / THREADS ? !is_ordered(steps, a, b, i % THREADS, j % THREADS) : !shared))
                        return true;
                }
    return false;
}

int main(int, char **argv)
{
    static Step steps[STEPS];
    seed = strtoull(argv[1], nullptr, 10) * 0x9e3779b97f4a7c15u;
    const bool shared = below(2);
    make_steps(steps, shared);
    const Fresh<Step> on_device(STEPS);
    const Array<char> memory(size_t{REGIONS + 1} * ALL * MOST_BYTES, 0, 0);
    const Fresh<unsigned> sums(ALL);
    cudaMemcpy(on_device.at, steps, sizeof steps, cudaMemcpyHostToDevice);
    (shared ? follow<true> : follow<false>)<<<BLOCKS, THREADS>>>(on_device.at, memory.at, sums.at);
    puts(has_race(steps, shared) ? "race" : "none");
}
