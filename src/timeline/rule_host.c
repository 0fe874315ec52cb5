/* gpu-idle and allocation-in-loop: the GPU waits for the host. */
#include <math.h>

#include "timeline/parts.h"
#include "timeline/rule.h"

enum { LEAST_RECURRING_NS = 500000, LEAST_ONE_OFF_NS = 10000000, MANY_GAPS = 1000, SHORT_GAP_NS = 250000 };

enum { LONGEST_NS = HOST_PART_COUNT }; /* after a figure for each HostPart */

static uint64_t waiting_ns(const Gap *gap)
{
    return gap->ns[CAUSE_CODE] + gap->ns[CAUSE_MPI] + gap->ns[CAUSE_CALLS] + gap->ns[CAUSE_HELD];
}

/* One or two short waits may be the system's doing, and no pattern of the program's. */
static bool waits_matter(const Track *track)
{
    uint64_t total_ns = 0, longest_ns = 0, second_ns = 0;
    VEC_EACH (gap, track->gaps) {
        const uint64_t ns = waiting_ns(gap);
        total_ns += ns;
        second_ns = MAX_OF(second_ns, MIN_OF(longest_ns, ns));
        longest_ns = MAX_OF(longest_ns, ns);
    }
    return total_ns >= LEAST_ONE_OFF_NS || total_ns - longest_ns - second_ns >= LEAST_RECURRING_NS;
}

static void examine_idle(const Track *track, Case *found)
{
    if (!waits_matter(track))
        return;
    VEC_EACH (gap, track->gaps) {
        const double ns = (double)waiting_ns(gap);
        if (ns <= 0)
            continue;
        case_add(found, gap->after->call, (Tally){1, 0, ns, ns});
        found->figures[HOST_CODE] += (double)gap->ns[CAUSE_CODE];
        found->figures[HOST_CALLS] += (double)gap->ns[CAUSE_CALLS];
        found->figures[HOST_HELD] += (double)gap->ns[CAUSE_HELD];
        found->figures[HOST_MPI] += (double)gap->ns[CAUSE_MPI];
        found->figures[LONGEST_NS] = fmax(found->figures[LONGEST_NS], ns);
    }
}

static void describe_idle(const Case *found, const Timeline *timeline, Text *evidence, Text *fix)
{
    static const struct {
        const char *doing, *fix;
    } WORDS[HOST_PART_COUNT] = {
        [HOST_CODE] = {"in the program's own code",
                       "Look at what the host does before this call. Move it to the GPU, or do it while the GPU works: "
                       "launch first, and synchronise only where the result is needed."},
        [HOST_CALLS] = {"in CUDA's calls",
                        "Create streams, events, handles and memory once, before the loop. `lanewise report "
                        "--timeline` lists the calls by time."},
        [HOST_MPI] = {"in MPI",
                      "Start messages with MPI_Isend and MPI_Irecv, and launch the work that does not need them "
                      "before waiting. If some ranks wait for others, even out their work."},
        [HOST_HELD] = {"waiting for it",
                       "A stream stands still during its host function or callback: hand long ones to a "
                       "thread. Or else another process had the GPU: give each its own, or share it through MPS."},
    };
    const HostPart part = largest_of(found->figures, 0, HOST_PART_COUNT - 1);
    const double idle_ns = found->total.time_ns;
    text_printf(evidence, "the GPU had nothing to do for %s, %s of the run, in %s", label_ns(idle_ns).text,
                label_percent(idle_ns / timeline->span_ns).text, label_plural(found->total.count, "gap", "gaps").text);
    if (found->total.count > 1)
        text_printf(evidence, " of up to %s", label_ns(found->figures[LONGEST_NS]).text);
    text_printf(evidence, ", while the host was %s", WORDS[part].doing);
    if (part == HOST_CODE && found->total.count >= MANY_GAPS && idle_ns < (double)found->total.count * SHORT_GAP_NS)
        text_add(fix,
                 "So many short gaps are what the host spends on each operation, as an interpreter does. Capture a "
                 "step in a CUDA graph (torch.compile in PyTorch), or give each operation more work.");
    else
        text_add(fix, WORDS[part].fix);
}

const TimelineRule gpu_idle_rule = {"gpu-idle", 1, 0.2, true, examine_idle, describe_idle};

enum { FREE_NS };

/* A free goes to the allocation before it, whose line is the one to move. */
static void examine_allocations(const Track *track, Case *found)
{
    Map allocations = {0};
    VEC_EACH (call, track->calls) {
        if (!call->churns)
            continue;
        const bool frees = call->span->what->kind == EVENT_FREE;
        uint64_t *allocation = map_entry(&allocations, &call->span->address, sizeof(uint64_t));
        if (!frees)
            *allocation = (uintptr_t)call;
        const double ns = (double)call->idle_ns;
        case_add(found, (const Call *)(uintptr_t)*allocation, (Tally){!frees, frees ? 0 : call->span->bytes, ns, ns});
        found->figures[FREE_NS] += frees ? ns : 0;
    }
    map_free(&allocations);
}

static void describe_allocations(const Case *found, const Timeline *timeline, Text *evidence, Text *fix)
{
    (void)timeline;
    const Tally *total = &found->total;
    text_printf(evidence,
                "memory was freed and allocated again %s, %s on average, and the GPU was idle for %s of allocating and "
                "%s of freeing",
                label_plural(total->count, "time", "times").text,
                label_bytes((double)total->bytes / (double)total->count).text,
                label_ns(total->time_ns - found->figures[FREE_NS]).text, label_ns(found->figures[FREE_NS]).text);
    text_add(fix, "Allocate once, before the loop, and reuse the buffer. Where sizes vary, cudaMallocAsync and "
                  "cudaFreeAsync take device memory from a pool, and do not wait for the GPU.");
}

const TimelineRule allocation_in_loop_rule = {"allocation-in-loop", 7, 0.05, false, examine_allocations,
                                              describe_allocations};
