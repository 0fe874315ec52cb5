/* The JSON report's "timeline". docs/timeline.md lists its names. */
#include <math.h>

#include "report/sections.h"

static json_t *time_json(double ns)
{
    return json_out_number(round(ns));
}

static json_t *count_json(uint64_t count)
{
    return json_out_number((double)count);
}

static json_t *id_json(uint32_t id)
{
    return id == LOG_UNKNOWN ? json_null() : json_integer(id);
}

static json_t *copy_json(const CopyUse *use)
{
    return json_pack("{s:s, s:s, s:o, s:o, s:o, s:o}", "direction", use->direction, "memory", use->memory, "count",
                     count_json(use->copies), "bytes", count_json(use->bytes), "time_ns", time_json(use->time_ns),
                     "throughput_gbs", json_out_ratio(use->time_ns > 0 ? (double)use->bytes / use->time_ns : NAN));
}

static json_t *call_json(const CallUse *use)
{
    return json_pack("{s:o, s:s, s:o, s:o}", "name", json_out_string(use->name), "api", use->is_mpi ? "mpi" : "cuda",
                     "count", count_json(use->calls), "time_ns", time_json(use->time_ns));
}

static json_t *range_json(const RangeUse *use)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "name", json_out_string(use->name), "count",
                     count_json(use->ranges), "host_ns", time_json(use->host_ns), "launches", count_json(use->launches),
                     "kernel_ns", time_json(use->kernel_ns), "transfer_ns", time_json(use->transfer_ns));
}

static json_t *process_json(const ProcessUse *use)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "pid", id_json(use->pid), "rank", id_json(use->rank), "host",
                     json_out_string(use->host), "span_ns", time_json(use->span_ns), "busy_ns",
                     time_json(use->busy_ns));
}

static json_t *rank_json(const RankUse *use)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "rank", id_json(use->rank), "host", json_out_string(use->host),
                     "work_ns", time_json(use->work_ns), "mpi_ns", time_json(use->mpi_ns), "busy_ns",
                     time_json(use->busy_ns));
}

static json_t *device_json(const DeviceUse *use)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "process", id_json(use->process), "ordinal", id_json(use->ordinal),
                     "busy_ns", time_json(use->busy_ns), "kernel_ns", time_json(use->kernel_ns), "transfer_ns",
                     time_json(use->transfer_ns));
}

static json_t *stream_json(const StreamUse *use)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "device", id_json(use->device), "stream", id_json(use->stream),
                     "launches", count_json(use->launches), "copies", count_json(use->copies), "memsets",
                     count_json(use->memsets), "time_ns", time_json(use->time_ns));
}

#define SET_ARRAY(object, name, vec, item_json)            \
    do {                                                   \
        json_t *array = json_array();                      \
        VEC_EACH (item, vec)                               \
            json_array_append_new(array, item_json(item)); \
        json_object_set_new(object, name, array);          \
    } while (0)

json_t *timeline_json(const Digest *digest)
{
    const Timeline *timeline = &digest->timeline;
    if (!timeline->processes.count)
        return json_null();
    json_t *object = json_object(), *bounds = json_object(), *host = json_object();
    const uint32_t engines = digest->profile->engines;
    for (RunBound bound = 0; bound < RUN_BOUND_COUNT; bound++)
        json_object_set_new(bounds, run_bound_name(bound), time_json(timeline->bound_ns[bound]));
    for (HostPart part = 0; part < HOST_PART_COUNT; part++)
        json_object_set_new(host, host_part_name(part), time_json(timeline->host_ns[part]));
    json_object_set_new(object, "verdict", json_out_string(timeline->known ? run_bound_name(timeline->verdict) : NULL));
    json_object_set_new(object, "summary", json_out_string(timeline->summary));
    json_object_set_new(object, "time_source",
                        json_out_string(digest->engine ? time_source_of((Engine)__builtin_ctz(engines)) : NULL));
    json_object_set_new(object, "span_ns", time_json(timeline->span_ns));
    json_object_set_new(object, "bound_ns", bounds);
    json_object_set_new(object, "judged_by_name_ns", time_json(timeline->by_name_ns));
    json_object_set_new(object, "host_ns", host);
    json_object_set_new(object, "set_up_ns", time_json(timeline->outside_ns));
    json_object_set_new(object, "removed_ns", time_json(timeline->removed_ns));
    json_object_set_new(object, "modelled_ns", time_json(timeline->modelled_ns));
    json_object_set_new(object, "utilisation", json_out_ratio(timeline->utilisation));
    json_object_set_new(object, "kernel_utilisation", json_out_ratio(timeline->kernel_utilisation));
    json_object_set_new(object, "overlap", json_out_ratio(timeline->overlap));
    json_object_set_new(object, "concurrency", json_out_ratio(timeline->concurrency));
    json_object_set_new(object, "peak_concurrency", json_integer(timeline->peak_concurrency));
    json_object_set_new(object, "imbalance", json_out_ratio(timeline->imbalance));
    json_object_set_new(object, "gpu_imbalance", json_out_ratio(timeline->gpu_imbalance));
    SET_ARRAY(object, "copies", timeline->copies, copy_json);
    SET_ARRAY(object, "ranges", timeline->ranges, range_json);
    SET_ARRAY(object, "calls", timeline->calls, call_json);
    SET_ARRAY(object, "processes", timeline->processes, process_json);
    SET_ARRAY(object, "devices", timeline->devices, device_json);
    SET_ARRAY(object, "streams", timeline->streams, stream_json);
    SET_ARRAY(object, "ranks", timeline->ranks, rank_json);
    return object;
}
