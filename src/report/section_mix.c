/* The instruction mix: PTX instructions issued per warp, by class, for a kernel and for each of its basic blocks. */
#include "ptx/flow.h"
#include "record/mix.h"
#include "report/sections.h"

enum { SHOWN_CLASSES = 6, SHOWN_BLOCKS = 3 };

/* Of a run of an entry's rows. */
typedef struct Mix {
    size_t first_row, row_count;
    double total, of_class[CLASS_COUNT]; /* per launch */
} Mix;

typedef VEC(Mix) Mixes;

static const PtxInsn *insn_of(const ProfileEntry *entry, size_t row)
{
    return &entry->kernel->module->ptx->insns[entry->sum.counts.rows.items[row].insn];
}

static const PtxFunction *function_of(const ProfileEntry *entry, size_t row)
{
    return entry->kernel->module->owner_of[insn_of(entry, row)->index];
}

static void add_row(Mix *mix, const ProfileEntry *entry, size_t row)
{
    const double warps = entry_per_launch(entry, entry->sum.counts.rows.items[row].counts.warps);
    mix->of_class[insn_class(insn_of(entry, row))] += warps;
    mix->total += warps;
    mix->row_count++;
}

static Mix mix_of_kernel(const ProfileEntry *entry)
{
    Mix mix = {0};
    for (size_t row = 0; row < entry->sum.counts.rows.count; row++)
        add_row(&mix, entry, row);
    return mix;
}

/* Those that ran, in the order of the PTX. */
static Mixes mixes_of_blocks(const ProfileEntry *entry)
{
    Mixes mixes = {0};
    Arena arena = {0};
    const PtxFunction *function = NULL;
    PtxFlow flow = {0};
    uint32_t block = PTX_NONE;
    for (size_t row = 0; row < entry->sum.counts.rows.count; row++) {
        if (!function || function != function_of(entry, row)) {
            function = function_of(entry, row);
            flow = ptx_flow(function, &arena);
            block = PTX_NONE;
        }
        const uint32_t own = flow.block_of[insn_of(entry, row) - function->insns];
        if (!mixes.count || own != block)
            VEC_PUSH(mixes, (Mix){.first_row = row});
        block = own;
        add_row(&mixes.items[mixes.count - 1], entry, row);
    }
    arena_free(&arena);
    return mixes;
}

/* The line that most of a block's instructions come from, by the majority vote of Boyer and Moore. */
static Place place_of(const ProfileEntry *entry, const Mix *block)
{
    const Place *places = &entry->places[block->first_row];
    Place chosen = places[0];
    for (size_t i = 0, votes = 0; i < block->row_count; i++) {
        if (!votes)
            chosen = places[i];
        votes = place_compare(chosen, places[i]) == 0 ? votes + 1 : votes - 1;
    }
    return chosen;
}

static json_t *classes_json(const Mix *mix)
{
    json_t *object = json_object();
    for (InsnClass class = 0; class < CLASS_COUNT; class ++)
        if (mix->of_class[class] > 0)
            json_object_set_new_nocheck(object, insn_class_name(class), json_out_number(mix->of_class[class]));
    return object;
}

json_t *mix_json(const ProfileEntry *entry)
{
    const Mix mix = mix_of_kernel(entry);
    return mix.row_count ? classes_json(&mix) : json_null();
}

static json_t *block_json(const ProfileEntry *entry, const Mix *block)
{
    const InsnCounts *head = &entry->sum.counts.rows.items[block->first_row].counts;
    const Place place = place_of(entry, block);
    return json_pack("{s:o, s:I, s:o, s:I, s:I, s:o, s:o, s:o}", "function",
                     json_out_string(function_of(entry, block->first_row)->name), "ptx_line",
                     (json_int_t)insn_of(entry, block->first_row)->ptx_line, "file",
                     json_out_string(place.source->name), "line", (json_int_t)place.line, "instructions",
                     (json_int_t)block->row_count, "warps", json_out_number(entry_per_launch(entry, head->warps)),
                     "threads", json_out_number(entry_per_launch(entry, head->lanes)), "mix", classes_json(block));
}

json_t *basic_blocks_json(const ProfileEntry *entry)
{
    Mixes blocks = mixes_of_blocks(entry);
    json_t *array = json_array();
    VEC_EACH (block, blocks)
        json_array_append_new(array, block_json(entry, block));
    VEC_FREE(blocks);
    return array;
}

static void print_classes(Page *page, Mix mix, size_t most)
{
    for (size_t shown = 0; shown < most; shown++) {
        InsnClass largest = 0;
        for (InsnClass class = 1; class < CLASS_COUNT; class ++)
            largest = mix.of_class[class] > mix.of_class[largest] ? class : largest;
        if (mix.of_class[largest] <= 0)
            return;
        page_words(page, STYLE_PLAIN, "%s%s %s", shown ? ", " : "",
                   label_percent(mix.of_class[largest] / mix.total).text, insn_class_name(largest));
        mix.of_class[largest] = 0;
    }
}

static int busiest_first(const void *left, const void *right)
{
    const Mix *a = left, *b = right;
    return a->total != b->total ? (a->total < b->total ? 1 : -1) : a->first_row < b->first_row ? -1 : 1;
}

void print_mix(Page *page, const ProfileEntry *entry)
{
    const Mix mix = mix_of_kernel(entry);
    if (mix.total <= 0)
        return;
    page_field(page, "Mix");
    print_classes(page, mix, SHOWN_CLASSES);
    page_end_line(page);

    Mixes blocks = mixes_of_blocks(entry);
    if (blocks.count > 1)
        qsort(blocks.items, blocks.count, sizeof *blocks.items, busiest_first);
    for (size_t i = 0; blocks.count > 1 && i < MIN_OF(blocks.count, SHOWN_BLOCKS); i++) {
        const Mix *block = &blocks.items[i];
        const Place place = place_of(entry, block);
        if (i && block->total < 0.05 * mix.total)
            break;
        page_field(page, "");
        page_words(page, STYLE_DIM, "%s in the basic block at %s:%u: ", label_percent(block->total / mix.total).text,
                   place.source->name, place.line);
        print_classes(page, *block, SHOWN_CLASSES / 2);
        page_end_line(page);
    }
    VEC_FREE(blocks);
}
