#include "report/sarif_report.h"

#include "advice/lesson.h"
#include "base/text.h"
#include "report/sarif.h"
#include "report/text.h"

enum { NAME_COLUMNS = 80 };

static void describe_rule(Sarif *sarif, const char *rule)
{
    const Lesson *lesson = lesson_for(rule);
    if (!lesson)
        return;
    char *help = string_printf("%s %s See `lanewise explain %s`.", lesson->why, lesson->fix, rule);
    sarif_rule(sarif, rule, lesson->summary, help);
    free(help);
}

static char *message_of(const Finding *finding)
{
    Text message = {0};
    if (finding->kernel) {
        char *name = short_name(finding->kernel->name, NAME_COLUMNS);
        text_printf(&message, "In %s: ", name);
        free(name);
    }
    text_printf(&message, "%s. %s", finding->evidence, finding->fix);
    if (!finding->minor && finding->own.speedup > 1)
        text_printf(&message, " By the model, that makes the %s %.2f times as fast.", finding->entry ? "kernel" : "run",
                    finding->own.speedup);
    return message.bytes;
}

/* Code scanning refuses a whole log if one result has no file. A finding with no line of its own, for want of
 * line information, stands at the start of the program's first source file or else on the program itself. */
static const char *fallback_path(const Profile *profile)
{
    VEC_EACH (source, profile->sources)
        if ((*source)->path && !(*source)->is_system)
            return (*source)->path;
    const bool named = profile->commands.count && profile->commands.items[0].arguments.count;
    return named ? basename(profile->commands.items[0].arguments.items[0]) : "program";
}

static void add_finding(Sarif *sarif, const Digest *digest, const Finding *finding)
{
    const bool placed = finding->place.source && finding->place.source->path;
    char *message = message_of(finding), *code = placed ? place_text(finding->place) : NULL;
    describe_rule(sarif, finding->rule);
    sarif_add(sarif, &(SarifResult){
                         .rule = finding->rule,
                         .level = finding->minor ? SARIF_NOTE : SARIF_WARNING,
                         .message = message,
                         .place = {.path = placed ? finding->place.source->path : fallback_path(digest->profile),
                                   .line = placed ? finding->place.line : 0,
                                   .function = finding->kernel ? finding->kernel->name : NULL,
                                   .code = code},
                     });
    free(code);
    free(message);
}

/* Silenced findings are left out, since GitHub shows a result whether or not it is marked as suppressed. */
void print_sarif(const Digest *digest, FILE *out)
{
    static const SarifLevel levels[] = {[NOTE_INFO] = SARIF_NOTE,
                                        [NOTE_WARNING] = SARIF_WARNING,
                                        [NOTE_FAULT] = SARIF_ERROR,
                                        [NOTE_REFUSAL] = SARIF_ERROR};
    Sarif *sarif = sarif_new(NULL);
    VEC_EACH (finding, digest->findings)
        add_finding(sarif, digest, *finding);
    VEC_EACH (note, digest->notes)
        sarif_notify(sarif, levels[note->level], note->message);
    sarif_print(sarif, out, &(Error){0});
}
