#include "findings/print.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "findings/source.h"
#include "ptx/source.h"
#include "report/terminal.h"

enum { INDENT = 2, MOST_NAME_BYTES = 120 };

typedef struct Writer {
    Text text;
    Terminal terminal;
    char *folder; /* the current one, or NULL */
} Writer;

static void add_styled(Writer *writer, const char *style, const char *words)
{
    if (writer->terminal.color)
        text_printf(&writer->text, "\033[%sm", style);
    terminal_add_safe(&writer->text, words);
    if (writer->terminal.color)
        text_add(&writer->text, "\033[0m");
}

static void add_paragraph(Writer *writer, const char *lead, const char *words)
{
    Text safe = {0};
    text_add(&safe, lead);
    terminal_add_safe(&safe, words);
    const size_t width = writer->terminal.width > 4 * (size_t)INDENT ? writer->terminal.width - INDENT : 0;
    for (const char *at = text_string(&safe); *at; at += strspn(at, " ")) {
        size_t length = width ? terminal_fit(at, width) : strlen(at);
        const char *space = at[length] ? memrchr(at, ' ', length + 1) : NULL;
        length = space ? (size_t)(space - at) : length;
        text_printf(&writer->text, "%*s%.*s\n", INDENT, "", (int)length, at);
        at += length;
    }
    text_free(&safe);
}

static void add_name(Writer *writer, const char *name)
{
    char *shown =
        strlen(name) > MOST_NAME_BYTES ? string_printf("%.*s<...>", (int)strcspn(name, "<"), name) : alloc_string(name);
    terminal_add_safe(&writer->text, shown);
    free(shown);
}

static void add_line(Writer *writer, CallFrame frame)
{
    const size_t skipped = writer->folder ? strlen(writer->folder) : 0;
    if (frame.file) {
        const bool within = skipped > 1 && string_starts_with(frame.file, writer->folder) && frame.file[skipped] == '/';
        terminal_add_safe(&writer->text, frame.file + (within ? skipped + 1 : 0));
        text_printf(&writer->text, ":%u", frame.line);
    } else if (frame.line) {
        text_printf(&writer->text, "PTX line %u", frame.line);
    }
}

/* The toolkit's frames are left out, unless there are no others. */
static void add_place(Writer *writer, const FaultPlace *place)
{
    const CallFrame own = place_frame(place);
    text_printf(&writer->text, "%*s", INDENT, "");
    add_styled(writer, "1", place->role);
    if (place->has_thread)
        text_printf(&writer->text, ", by thread (%u,%u,%u) of block (%u,%u,%u)", place->thread.x, place->thread.y,
                    place->thread.z, place->block.x, place->block.y, place->block.z);
    text_add(&writer->text, place->stack.count ? ":\n" : ", at an unknown place\n");
    bool first = true;
    VEC_EACH (frame, place->stack) {
        if (frame->file && ptx_is_system_file(frame->file) && !(first && frame->file == own.file))
            continue;
        text_printf(&writer->text, "%*s%s", 2 * INDENT, "", first ? "" : "from ");
        add_line(writer, *frame);
        if (frame->function) {
            text_add(&writer->text, frame->line ? " in " : first ? "in " : "");
            add_name(writer, frame->function);
        }
        text_add(&writer->text, "\n");
        char *code = first ? source_line_of(*frame) : NULL;
        if (code) {
            text_printf(&writer->text, "%*s", 3 * INDENT, "");
            add_styled(writer, "2", code);
            text_add(&writer->text, "\n");
        }
        free(code);
        first = false;
    }
}

static void add_fault(Writer *writer, const Faults *faults, const Fault *fault)
{
    const CallFrame frame = fault_frame(fault);
    if (frame.file) {
        add_line(writer, frame);
        text_add(&writer->text, ": ");
    }
    add_styled(writer, "1;31", fault_rule(fault));
    if (fault->kernel) {
        text_add(&writer->text, " in ");
        add_name(writer, fault->kernel);
    }
    if (faults->processes > 1 && fault->program) {
        text_add(&writer->text, ", of ");
        terminal_add_safe(&writer->text, fault->program);
    }
    if (fault->count > 1)
        text_printf(&writer->text, " (%" PRIu64 " times)", fault->count);
    text_add(&writer->text, "\n");
    add_paragraph(writer, "", fault->message);
    VEC_EACH (place, fault->places)
        add_place(writer, place);
    add_paragraph(writer, "Fix: ", kind_infos[fault->kind].fix);
    text_add(&writer->text, "\n");
}

static void add_hints(Writer *writer, const Faults *faults)
{
    bool device = false, host = false;
    VEC_EACH (fault, faults->found)
        VEC_EACH (place, fault->places)
            if (!place_frame(place).file)
                *(place_frame(place).line ? &device : &host) = true;
    if (device || host)
        text_printf(&writer->text, "lanewise: for source lines, build with %s\n",
                    device && host ? "-lineinfo -g"
                    : device       ? "-lineinfo"
                                   : "-g");
}

char *check_summary(const CheckResult *result)
{
    const Faults *faults = result->faults;
    Text text = {0};
    if (faults->found.count)
        text_printf(&text, "%zu finding%s", faults->found.count, faults->found.count == 1 ? "" : "s");
    else
        text_add(&text, "no findings");
    if (faults->suppressed.count)
        text_printf(&text, " (%zu suppressed)", faults->suppressed.count);
    if (faults->processes > 1)
        text_printf(&text, " in %u processes", faults->processes);
    if (result->failure)
        text_printf(&text, ", %s %s", faults->found.count ? "and" : "but", result->failure);
    return text.bytes;
}

bool check_print_text(const void *subject, FILE *out, Error *error)
{
    const CheckResult *result = subject;
    Writer writer = {.terminal = terminal_of(out), .folder = getcwd(NULL, 0)};
    VEC_EACH (fault, result->faults->found)
        add_fault(&writer, result->faults, fault);
    VEC_EACH (note, result->faults->notes)
        if (check_shows_note(result, note)) {
            text_add(&writer.text, "lanewise: ");
            terminal_add_safe_lines(&writer.text, note->message);
            text_add(&writer.text, "\n");
        }
    add_hints(&writer, result->faults);
    char *summary = check_summary(result);
    text_printf(&writer.text, "lanewise: %s\n", summary);
    const bool ok = fputs(writer.text.bytes, out) >= 0 && fflush(out) == 0;
    const int cause = errno;
    free(summary);
    free(writer.folder);
    text_free(&writer.text);
    return ok || error_set(error, "cannot write the findings: %s", strerror(cause));
}
