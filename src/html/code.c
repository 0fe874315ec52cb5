/* Source, PTX, and what each line and instruction cost. */
#include <ctype.h>
#include <math.h>

#include "analysis/traffic.h"
#include "base/text.h"
#include "html/data.h"

enum { LONGEST_LINE = 400 }; /* a generated line can hold megabytes */

static json_t *clipped_data(const char *text)
{
    if (strlen(text) <= LONGEST_LINE)
        return json_out_string(text);
    char *clipped = string_printf("%.*s ...", LONGEST_LINE, text);
    json_t *data = json_out_string(clipped);
    free(clipped);
    return data;
}

json_t *source_data(const Source *source)
{
    json_t *lines = json_array();
    for (uint32_t line = 1; line <= source->lines.count; line++) {
        char *text = place_text((Place){source, line});
        json_array_append_new(lines, clipped_data(text ? text : ""));
        free(text);
    }
    return lines;
}

static bool is_name_byte(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$';
}

/* The labels in the text between two instructions: names that start a line and have a colon next. */
static void add_labels(Text *text, const char *at, const char *end)
{
    while ((at = memchr(at, '\n', (size_t)(end - at)))) {
        for (at++; at < end && isblank((unsigned char)*at);)
            at++;
        const char *name = at;
        while (at < end && is_name_byte(*at))
            at++;
        if (at < end && at > name && *at == ':')
            text_printf(text, "%.*s:\n", (int)MIN_OF(at - name, LONGEST_LINE), name);
    }
}

/* On one line, after its labels and, for a function's first, the function's name. */
static json_t *insn_data(const PtxModule *ptx, const PtxFunction *function, const PtxInsn *insn)
{
    Text text = {0};
    if (insn == function->insns)
        text_printf(&text, "%s %.*s\n", function->is_kernel ? ".entry" : ".func", LONGEST_LINE, function->name);
    const uint32_t before = insn == function->insns ? function->body_begin : insn[-1].text_end;
    add_labels(&text, ptx->text + MIN_OF(before, insn->text_begin), ptx->text + insn->text_begin);
    for (uint32_t at = insn->text_begin; at < MIN_OF(insn->text_end, insn->text_begin + LONGEST_LINE); at++)
        if (!isspace((unsigned char)ptx->text[at]))
            text_append(&text, &ptx->text[at], 1);
        else if (!isspace((unsigned char)ptx->text[at + 1]))
            text_add(&text, " ");
    json_t *data = json_out_string(text_string(&text));
    text_free(&text);
    return data;
}

static void list_function(Listing *listing, const PtxFunction *function)
{
    if (!function || listing->first_of[function->index] != PTX_NONE)
        return;
    listing->first_of[function->index] = (uint32_t)json_array_size(listing->data);
    for (uint32_t i = 0; i < function->insn_count; i++)
        json_array_append_new(listing->data, insn_data(listing->module->ptx, function, &function->insns[i]));
}

Listing listing_of(const PageKernel *kernel)
{
    Listing listing = {.module = kernel->kernel->module, .data = json_array()};
    if (!listing.module)
        return listing;
    const PtxModule *ptx = listing.module->ptx;
    listing.first_of = alloc_zeroed(ptx->function_count + 1, sizeof *listing.first_of);
    for (uint32_t i = 0; i < ptx->function_count; i++)
        listing.first_of[i] = PTX_NONE;
    list_function(&listing, ptx_find_function(ptx, kernel->kernel->symbol));
    VEC_EACH (entry, kernel->shown)
        VEC_EACH (row, (*entry)->sum.counts.rows)
            list_function(&listing, listing.module->owner_of[row->insn]);
    return listing;
}

static json_t *share_data(double share)
{
    return json_out_number(round(share * 1e5) / 1e5);
}

static json_t *counts_data(const ProfileEntry *entry, const Totals *totals)
{
    json_t *counts = json_array();
#define ADD(name) json_array_append_new(counts, json_out_number(entry_per_launch(entry, totals->name)));
    TOTALS(ADD)
    return counts;
}

/* NULL for a line with no loads. */
static json_t *hits_data(const LineTraffic *line)
{
    return isnan(line->l1_hit_rate) ? NULL
                                    : json_pack("[o,o]", share_data(line->l1_hit_rate), share_data(line->l2_hit_rate));
}

/* All three lists are of the places that ran, in one order. */
static json_t *lines_data(const EntryModel *model)
{
    json_t *data = json_array();
    LineList lines = entry_lines(model->entry);
    LineStallList stalls = entry_stalls(model);
    LineTrafficList traffic = entry_line_traffic(model);
    for (size_t i = 0; i < MIN_OF(lines.count, stalls.count); i++) {
        const Place place = lines.items[i].place;
        json_t *shares = json_array();
        for (Stall stall = 0; stall < STALL_COUNT; stall++)
            json_array_append_new(shares, share_data(stalls.items[i].stalls.share[stall]));
        json_array_append_new(data, json_pack("{s:I, s:I, s:o, s:o, s:o*}", "file", (json_int_t)place.source->index,
                                              "line", (json_int_t)place.line, "stalls", shares, "counts",
                                              counts_data(model->entry, &lines.items[i].totals), "hits",
                                              i < traffic.count ? hits_data(&traffic.items[i]) : NULL));
    }
    VEC_FREE(lines);
    VEC_FREE(stalls);
    VEC_FREE(traffic);
    return data;
}

static json_int_t position_of(const Listing *listing, uint32_t insn)
{
    const PtxFunction *owner = listing->module->owner_of[insn];
    return listing->first_of[owner->index] + (&listing->module->ptx->insns[insn] - owner->insns);
}

static json_t *rows_data(const Listing *listing, const EntryModel *model)
{
    const ProfileEntry *entry = model->entry;
    json_t *data = json_array();
    Stalls *stalls = model_stalls(&model->work, model->target);
    for (size_t i = 0; i < entry->sum.counts.rows.count; i++) {
        const CountRow *row = &entry->sum.counts.rows.items[i];
        double share = 0;
        for (Stall stall = 0; stall < STALL_COUNT; stall++)
            share += stalls[i].share[stall];
        const double lanes = round(10 * (double)row->counts.lanes / (double)row->counts.warps) / 10;
        json_array_append_new(data,
                              json_pack("[I,I,I,o,o,o]", position_of(listing, row->insn),
                                        (json_int_t)entry->places[i].source->index, (json_int_t)entry->places[i].line,
                                        json_out_number(entry_per_launch(entry, row->counts.warps)),
                                        json_out_number(lanes), share_data(share)));
    }
    free(stalls);
    return data;
}

static json_t *accesses_data(const Listing *listing, const ProfileEntry *entry)
{
    json_t *data = json_array();
    VEC_EACH (sample, entry->sum.counts.samples) {
        const CountRow *row = entry_row(entry, sample->insn);
        if (!row)
            continue;
        const InsnCounts *counts = &row->counts;
        const bool shared = sample->space == PTX_SHARED;
        const uint64_t requests = shared ? counts->shared_requests : counts->global_requests;
        const uint64_t cost = shared ? counts->shared_wavefronts : counts->global_sectors;
        const uint64_t ideal = shared ? counts->shared_wavefronts_ideal : counts->global_sectors_ideal;
        json_t *warp = warp_data(sample, &listing->module->ptx->insns[sample->insn]);
        if (requests && json_is_object(warp))
            json_array_append_new(data, json_pack("{s:I, s:o, s:o, s:o, s:O}", "at", position_of(listing, sample->insn),
                                                  "requests", json_out_number(entry_per_launch(entry, requests)),
                                                  "cost", json_out_number(entry_per_launch(entry, cost)), "ideal",
                                                  json_out_number(entry_per_launch(entry, ideal)), "warp", warp));
        json_decref(warp);
    }
    return data;
}

void add_code_data(json_t *shape, const Listing *listing, const EntryModel *model)
{
    json_object_set_new(shape, "counts", counts_data(model->entry, &model->entry->totals));
    json_object_set_new(shape, "lines", lines_data(model));
    json_object_set_new(shape, "rows", rows_data(listing, model));
    json_object_set_new(shape, "accesses", accesses_data(listing, model->entry));
}
