/* The findings, each with its line, evidence and fix. */
#include <math.h>
#include <string.h>

#include "report/text.h"

enum { NAME_COLUMNS = 60, MARGIN = 3, ABRIDGED_LINES = 4 };
enum { KERNELS_IN_FULL = 2 }; /* findings in kernels, however many on the timeline come before them */
enum { ALWAYS_IN_FULL = 3 };  /* after those, a minor finding gets only its title */

/* A finding that stands for its kernel's other lines with the same fix, and for the same line in other instances of
 * its template. */
typedef struct Folded {
    const Finding *finding;
    size_t others;          /* instances */
    const char *other_rule; /* that has the very same fix, or NULL */
} Folded;

typedef VEC(Folded) FoldedList;

static bool is_other_instance(const Finding *a, const Finding *b)
{
    if (!a->entry || !b->entry)
        return false;
    const size_t stem = strcspn(a->kernel->name, "<");
    return a->kernel != b->kernel && a->kernel->name[stem] &&
           strncmp(a->kernel->name, b->kernel->name, stem + 1) == 0 && place_compare(a->place, b->place) == 0 &&
           strcmp(a->rule, b->rule) == 0;
}

static bool is_same_advice(const Finding *a, const Finding *b)
{
    return a->entry && b->entry && a->kernel == b->kernel && place_compare(a->place, b->place) == 0 &&
           strcmp(a->fix, b->fix) == 0;
}

static FoldedList fold(const Digest *digest)
{
    FoldedList list = {0};
    VEC_EACH (each, digest->findings) {
        const Finding *finding = *each;
        if (finding->leader != finding)
            continue;
        size_t at = 0;
        while (at < list.count && !is_other_instance(list.items[at].finding, finding) &&
               !is_same_advice(list.items[at].finding, finding))
            at++;
        if (at == list.count)
            VEC_PUSH(list, (Folded){.finding = finding});
        else if (list.items[at].finding->kernel == finding->kernel)
            list.items[at].other_rule = finding->rule;
        else
            list.items[at].others++;
    }
    return list;
}

static Label speedup_label(double speedup)
{
    return label_printf("%.*fx", speedup < 1.195 ? 2 : speedup < 9.95, speedup);
}

static void print_title(Page *page, size_t number, const Folded *folded, bool alone)
{
    const Finding *finding = folded->finding;
    char *name = finding->kernel ? short_name(finding->kernel->name, NAME_COLUMNS) : NULL;
    page->indent = MARGIN;
    page_words(page, STYLE_PLAIN, "%zu.", number);
    if (finding->place.source)
        page_words(page, STYLE_BOLD, " %s:%u:", finding->place.source->name, finding->place.line);
    page_words(page, finding->minor ? STYLE_BOLD : STYLE_WARNING, " %s", finding->rule);
    if (folded->other_rule)
        page_words(page, STYLE_PLAIN, " and %s", folded->other_rule);
    if (name)
        page_words(page, STYLE_PLAIN, " in %s", name);
    if (folded->others)
        page_words(page, STYLE_PLAIN, " and %s",
                   label_plural(folded->others, "other instance", "other instances").text);
    if (finding->minor)
        page_words(page, STYLE_DIM, " (minor)");
    else if (alone && !isnan(finding->joint.speedup))
        page_words(page, STYLE_GOOD, ": %s", speedup_label(finding->joint.speedup).text);
    page_end_line(page);
    free(name);
}

static void print_label(Page *page, const char *label)
{
    page_words(page, STYLE_DIM, "%*s%-5s", MARGIN, "", label);
    page->indent = page->column + 1;
}

static void print_other_lines(Page *page, const Digest *digest, const Finding *leader, size_t most)
{
    size_t count = 0;
    VEC_EACH (each, digest->findings) {
        const Finding *finding = *each;
        if (finding->leader != leader || finding == leader)
            continue;
        if (!count++)
            print_label(page, "Also:");
        if (count <= most)
            page_words(page, STYLE_PLAIN, " %s:%u", finding->place.source->name, finding->place.line);
    }
    if (count > most)
        page_words(page, STYLE_PLAIN, " and %zu more", count - most);
    if (count)
        page_end_line(page);
}

static void print_gain(Page *page, const Finding *finding)
{
    const Gain gain = finding->joint;
    print_label(page, "Gain:");
    if (gain.speedup < 1.005)
        page_words(page, STYLE_PLAIN, " little at this size, where something else bounds the %s (modelled).",
                   finding->entry ? "kernel" : "run");
    else
        page_words(page, finding->minor ? STYLE_PLAIN : STYLE_GOOD, " %s %s for %s, which saves %s (modelled%s).",
                   finding->rough ? "perhaps" : "about", speedup_label(gain.speedup).text,
                   finding->entry ? "this kernel" : "the run", label_time(round(gain.saved_ns)).text,
                   finding->rough ? ", with half of the waste removed" : "");
    page_end_line(page);
}

static void print_details(Page *page, const Digest *digest, const Finding *finding, size_t most_lines)
{
    char *code = finding->place.source ? place_text(finding->place) : NULL;
    if (code) {
        page_words(page, STYLE_DIM, "%*s| ", MARGIN, "");
        page_code(page, STYLE_PLAIN, code + strspn(code, " \t"));
        page_end_line(page);
    }
    free(code);
    print_other_lines(page, digest, finding, most_lines);
    print_label(page, "Why:");
    page_words(page, STYLE_PLAIN, " %s.", finding->evidence);
    page_end_line(page);
    print_label(page, "Fix:");
    page_words(page, STYLE_PLAIN, " %s", finding->fix);
    page_end_line(page);
    if (!isnan(finding->joint.speedup))
        print_gain(page, finding);
}

size_t print_findings(Page *page, const Digest *digest, Extent extent)
{
    FoldedList list = fold(digest);
    const bool is_whole = extent.in_full == SIZE_MAX;
    size_t in_full = 0, of_kernels = 0;
    bool follows_details = true;
    for (size_t i = 0; i < list.count && i < extent.most; i++) {
        const Finding *finding = list.items[i].finding;
        const bool has_details =
            is_whole || i < (finding->minor ? MIN_OF(extent.in_full, (size_t)ALWAYS_IN_FULL) : extent.in_full) ||
            (finding->entry && !finding->minor && of_kernels < KERNELS_IN_FULL);
        if (has_details || follows_details)
            page_end_line(page);
        print_title(page, i + 1, &list.items[i], !has_details);
        if (has_details)
            print_details(page, digest, finding, is_whole ? SIZE_MAX : ABRIDGED_LINES);
        in_full += has_details;
        of_kernels += finding->entry != NULL;
        follows_details = has_details;
    }
    if (list.count > extent.most) {
        page_words(page, STYLE_DIM, "and %s",
                   label_plural(list.count - extent.most, "more finding", "more findings").text);
        page_end_line(page);
    }
    if (digest->silenced.count) {
        page_end_line(page);
        page_words(page, STYLE_DIM, "%s silenced by comments.",
                   label_plural(digest->silenced.count, "finding is", "findings are").text);
        page_end_line(page);
    }
    const size_t abridged = list.count - in_full;
    VEC_FREE(list);
    return abridged;
}
