#include "findings/print.h"

#include "advice/lesson.h"
#include "base/text.h"
#include "findings/source.h"
#include "report/sarif.h"

static SarifPlace place_of(CallFrame frame, const char *message)
{
    return (SarifPlace){
        .path = frame.file, .line = frame.file ? frame.line : 0, .function = frame.function, .message = message};
}

static SarifStack stack_of(const FaultPlace *place, Arena *arena)
{
    SarifPlace *frames = ARENA_NEW(arena, SarifPlace, place->stack.count + 1);
    for (size_t i = 0; i < place->stack.count; i++)
        frames[i] = place_of(place->stack.items[i], NULL);
    Text message = {0};
    text_add(&message, place->role);
    if (place->has_thread)
        text_printf(&message, ", by thread (%u,%u,%u) of block (%u,%u,%u)", place->thread.x, place->thread.y,
                    place->thread.z, place->block.x, place->block.y, place->block.z);
    const SarifStack stack = {arena_string(arena, text_string(&message), message.length), frames, place->stack.count};
    text_free(&message);
    return stack;
}

static void add_fault(Sarif *sarif, const Fault *fault, bool silenced)
{
    Arena arena = {0};
    SarifPlace *related = ARENA_NEW(&arena, SarifPlace, fault->places.count + 1);
    SarifStack *stacks = ARENA_NEW(&arena, SarifStack, fault->places.count + 1);
    char *message = string_printf("%s %s", fault->message, kind_infos[fault->kind].fix),
         *code = source_line_of(fault_frame(fault));
    SarifResult result = {.rule = fault_rule(fault),
                          .level = fault->kind == KIND_LEAK ? SARIF_WARNING : SARIF_ERROR,
                          .message = message,
                          .place = place_of(fault_frame(fault), NULL),
                          .related = related,
                          .stacks = stacks,
                          .silenced = silenced};
    result.place.code = code;
    result.place.function = fault->kernel ? fault->kernel : result.place.function;
    VEC_EACH (place, fault->places) {
        if (place != fault->places.items && place_frame(place).file)
            related[result.related_count++] = place_of(place_frame(place), place->role);
        if (place->stack.count)
            stacks[result.stack_count++] = stack_of(place, &arena);
    }
    const Lesson *lesson = lesson_for(result.rule);
    sarif_rule(sarif, result.rule, lesson->summary, lesson->why);
    sarif_add(sarif, &result);
    free(code);
    free(message);
    arena_free(&arena);
}

bool check_print_sarif(const void *subject, FILE *out, Error *error)
{
    const CheckResult *result = subject;
    Sarif *sarif = sarif_new(NULL);
    VEC_EACH (fault, result->faults->found)
        add_fault(sarif, fault, false);
    VEC_EACH (fault, result->faults->suppressed)
        add_fault(sarif, fault, true);
    VEC_EACH (note, result->faults->notes)
        if (check_shows_note(result, note))
            sarif_notify(sarif, SARIF_WARNING, note->message);
    if (result->failure)
        sarif_notify(sarif, SARIF_ERROR, result->failure);
    return sarif_print(sarif, out, error);
}
