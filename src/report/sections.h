/* The parts of the text and JSON reports that tell of one subject each. A part with nothing to say prints nothing,
 * or gives JSON's null. */
#pragma once

#include "report/json.h"
#include "report/page.h"

/* Of the run. */

/* What bounds it, and how the GPU was used, in a few lines. */
void print_verdict(Page *page, const Digest *digest);
/* Tables of time, copies, NVTX ranges, ranks and calls, with at most so many rows each. SIZE_MAX adds those
 * of streams and of CUDA's calls. */
void print_timeline(Page *page, const Digest *digest, size_t most_rows);
json_t *timeline_json(const Digest *digest);

/* Of one kernel in one launch shape. The text is of whole lines that start with page_field. */
void print_roofline(Page *page, const EntryModel *model);
void print_terms(Page *page, const EntryModel *model);
/* Both take a NULL model. The second also adds "waits" to `lines`, which has an object for each of entry_lines. */
json_t *roofline_json(const EntryModel *model);
json_t *model_json(const EntryModel *model, json_t *lines);
void print_traffic(Page *page, const EntryModel *model);
/* Both take a NULL model. `lines` has an object for each of entry_lines. */
json_t *traffic_json(const EntryModel *model);
void add_line_traffic_json(const EntryModel *model, json_t *lines);
void print_mix(Page *page, const ProfileEntry *entry);
json_t *mix_json(const ProfileEntry *entry);
json_t *basic_blocks_json(const ProfileEntry *entry);
