#include "findings/print.h"

#include "base/text.h"
#include "report/json_out.h"

enum { JSON_FORMAT = 1 };

static json_t *index_json(bool known, Dim3 index)
{
    return known ? json_pack("[III]", (json_int_t)index.x, (json_int_t)index.y, (json_int_t)index.z) : json_null();
}

static void set_line(json_t *object, CallFrame frame)
{
    json_object_set_new(object, "file", json_out_string(frame.file));
    json_object_set_new(object, "line", frame.file && frame.line ? json_integer(frame.line) : json_null());
}

static void set_thread_and_stack(json_t *object, const FaultPlace *place)
{
    json_object_set_new(object, "thread", index_json(place->has_thread, place->thread));
    json_object_set_new(object, "block", index_json(place->has_thread, place->block));
    json_t *stack = json_array();
    VEC_EACH (frame, place->stack) {
        json_t *entry = json_pack("{so}", "function", json_out_string(frame->function));
        set_line(entry, *frame);
        if (!frame->file && frame->line)
            json_object_set_new(entry, "ptx_line", json_integer(frame->line));
        json_array_append_new(stack, entry);
    }
    json_object_set_new(object, "stack", stack);
}

static json_t *memory_json(const FaultMemory *memory)
{
    if (!memory->kind)
        return json_null();
    char *address = memory->address ? string_printf("0x%llx", (unsigned long long)memory->address) : NULL;
    json_t *object =
        json_pack("{sososo sI}", "kind", json_out_string(memory->kind), "name", json_out_string(memory->name),
                  "address", json_out_string(address), "bytes", (json_int_t)memory->bytes);
    free(address);
    return object;
}

static json_t *fault_json(const Fault *fault)
{
    const KindInfo *info = &kind_infos[fault->kind];
    json_t *object = json_pack("{ss ss so}", "rule", info->rule, "tool", tool_names[info->tool], "kernel",
                               json_out_string(fault->kernel));
    set_line(object, fault_frame(fault));
    json_object_set_new(object, "evidence", json_out_string(fault->message));
    json_object_set_new(object, "fix", json_string(info->fix));
    json_object_set_new(object, "count", json_integer((json_int_t)fault->count));
    json_object_set_new(object, "program", json_out_string(fault->program));
    set_thread_and_stack(object, fault->places.count ? fault->places.items : &(FaultPlace){0});
    json_object_set_new(object, "allocation", memory_json(&fault->memory));
    json_t *places = json_array();
    VEC_EACH (place, fault->places) {
        json_t *entry = json_pack("{so}", "role", json_out_string(place->role));
        set_line(entry, place_frame(place));
        set_thread_and_stack(entry, place);
        json_array_append_new(places, entry);
    }
    json_object_set_new(object, "places", places);
    return object;
}

bool check_print_json(const void *subject, FILE *out, Error *error)
{
    const CheckResult *result = subject;
    json_t *found = json_array(), *suppressed = json_array(), *notes = json_array();
    VEC_EACH (fault, result->faults->found)
        json_array_append_new(found, fault_json(fault));
    VEC_EACH (fault, result->faults->suppressed)
        json_array_append_new(suppressed, fault_json(fault));
    VEC_EACH (note, result->faults->notes)
        if (check_shows_note(result, note))
            json_array_append_new(notes, json_out_string(note->message));
    return json_out_print(json_pack("{si so so so si si so}", "format", JSON_FORMAT, "findings", found, "suppressed",
                                    suppressed, "notes", notes, "processes", (int)result->faults->processes,
                                    "exit_status", result->exit_status, "failure", json_out_string(result->failure)),
                          out, error);
}
