#include "html/html.h"

#include "device/files.h"
#include "html/data.h"
#include "html/parts.h"
#include "html/spans.h"

/* Bytes of the page. Kernels' details get what the overview and the timeline leave. */
enum { PAGE_BUDGET = 19000000, TIMELINE_BUDGET = 11000000 };

extern const EmbeddedFile html_libraries[], html_styles[], html_scripts[];

/* The policy forbids every request, so nothing in a profile could make the page send or fetch anything. */
static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta name=\"generator\" content=\"lanewise " LW_VERSION "\">\n"
    "<link rel=\"icon\" href=\"data:,\">\n<title>lanewise report</title>\n";

bool html_is_available(Error *error)
{
    return html_libraries[0].name ||
           error_set(error, "this lanewise was built without D3, which the HTML report needs; run `make setup` and "
                            "build it again");
}

static size_t print_files(const char *before, const EmbeddedFile *files, const char *after, FILE *out)
{
    size_t bytes = 0;
    fputs(before, out);
    for (const EmbeddedFile *file = files; file->name; file++) {
        bytes += fwrite(file->begin, 1, (size_t)(file->end - file->begin), out);
        fputc('\n', out);
    }
    fputs(after, out);
    return bytes;
}

/* Each source goes in once, when it is first wanted. */
static void print_source(Parts *parts, const Source *source, bool *tried)
{
    if (!source || !source->path || !source->text || tried[source->index])
        return;
    tried[source->index] = true;
    parts_print(parts, part_of_json(parts, source_data(source)), "source", source->index);
}

static void print_sources_of(Parts *parts, const PageKernel *kernel, bool *tried)
{
    VEC_EACH (entry, kernel->shown)
        for (size_t row = 0; row < (*entry)->sum.counts.rows.count; row++)
            print_source(parts, (*entry)->places[row].source, tried);
}

/* The longest kernels first, so that those left out of a full page matter least. */
static void print_details(Parts *parts, const Catalog *catalog)
{
    enum { MOST_MISFITS = 8 };
    const Digest *digest = catalog->digest;
    bool *tried = alloc_zeroed(digest->profile->sources.count + 1, sizeof *tried);
    VEC_EACH (finding, digest->findings)
        if (!(*finding)->entry)
            print_source(parts, (*finding)->place.source, tried);
    size_t misfits = 0;
    for (size_t i = 0; i < catalog->kernels.count && misfits < MOST_MISFITS; i++) {
        const PageKernel *kernel = &catalog->kernels.items[i];
        if (parts_print(parts, part_of_json(parts, kernel_data(catalog, kernel)), "kernel", i))
            print_sources_of(parts, kernel, tried);
        else
            misfits++;
    }
    free(tried);
}

void print_html(const Digest *digest, FILE *out)
{
    fputs(head, out);
    size_t code = print_files("<style>\n", html_styles, "</style>\n", out);
    code += print_files("<script>\n", html_libraries, "</script>\n", out);
    code += print_files("<script>\n'use strict';\n", html_scripts, "</script>\n", out);
    fputs("</head>\n<body>\n<noscript>This report draws itself with JavaScript. `lanewise report` prints it as text."
          "</noscript>\n",
          out);

    Catalog catalog = catalog_of(digest);
    Parts parts = {.out = out, .budget = SIZE_MAX, .used = code};
    parts_print(&parts, part_of_json(&parts, overview_data(&catalog)), "overview", 0);
    fputs("<script>main();</script>\n", out);
    print_spans(&parts, &catalog, TIMELINE_BUDGET);
    parts.budget = PAGE_BUDGET;
    print_details(&parts, &catalog);
    catalog_free(&catalog);
    fputs("</body>\n</html>\n", out);
}
