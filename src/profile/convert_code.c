/* The tables of the code that ran: sources, modules, kernels and their counts. */
#include <endian.h>
#include <sys/stat.h>

#include "base/file.h"
#include "profile/converter.h"
#include "ptx/parse.h"
#include "ptx/source.h"
#include "symbol/symbol.h"

enum { SOURCE_BYTES_LIMIT = 16 << 20, SETS_BEFORE_POOLING = 256 };

bool convert_module(void *context, const LogModule *module, Error *error)
{
    Converter *self = context;
    const size_t length = strlen(module->ptx);
    uint64_t id;
    const bool is_new = intern(&self->module_ids, module->ptx, length, &id);
    VEC_PUSH(self->log.modules, id);
    if (!is_new)
        return true;
    PtxModule *ptx = ptx_parse(module->ptx, length, &(Error){0});
    VEC_PUSH(self->modules, (StoredModule){ptx, ptx ? alloc_zeroed(ptx->insn_count + 1, sizeof(bool)) : NULL});
    return INSERT(self, error, module, cell_integer(id), cell_text(module->ptx));
}

bool convert_kernel(void *context, const LogKernel *kernel, Error *error)
{
    Converter *self = context;
    KernelIds ids = {.module = kernel->module == LOG_UNKNOWN ? 0 : self->log.modules.items[kernel->module]};
    const uint64_t figures[] = {ids.module, kernel->registers, kernel->static_shared_bytes, kernel->local_bytes};
    Text key = {0};
    text_append(&key, figures, sizeof figures);
    text_add(&key, kernel->symbol);
    const bool is_new = intern(&self->kernel_ids, key.bytes, key.length, &ids.kernel);
    text_free(&key);
    VEC_PUSH(self->log.kernels, ids);
    map_entry(&self->kernel_symbols, kernel->symbol, strlen(kernel->symbol));
    char *name = symbol_name(kernel->symbol);
    const bool ok = !is_new || INSERT(self, error, kernel, cell_integer(ids.kernel), cell_id(ids.module),
                                      cell_text(kernel->symbol), cell_text(name), cell_known(kernel->registers),
                                      cell_known(kernel->static_shared_bytes), cell_known(kernel->local_bytes));
    free(name);
    return ok;
}

bool convert_source(void *context, const LogSource *source, Error *error)
{
    (void)error;
    Converter *self = context;
    *map_entry(&self->given_texts, source->path, strlen(source->path)) =
        (uintptr_t)arena_string(&self->arena, source->text, strlen(source->text));
    return true;
}

/* The toolkit's headers are named but not copied. */
bool converter_add_source(Converter *self, const char *path, uint64_t *id, Error *error)
{
    if (!intern(&self->source_ids, path, strlen(path), id))
        return true;
    const uint64_t *given = map_find(&self->given_texts, path, strlen(path));
    if (given)
        return INSERT(self, error, source, cell_integer(*id), cell_text(path),
                      cell_text((const char *)(uintptr_t)*given));
    char *real = realpath(path, NULL);
    if (real)
        *map_entry(&self->real_sources, real, strlen(real)) = *id;
    free(real);
    Text text = {0};
    struct stat status;
    const bool readable = !ptx_is_system_file(path) && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                          file_read(path, SOURCE_BYTES_LIMIT, &text, &(Error){0});
    const bool ok =
        INSERT(self, error, source, cell_integer(*id), cell_text(path), cell_text(readable ? text.bytes : NULL));
    text_free(&text);
    return ok;
}

static bool add_instruction(Converter *self, uint64_t module_id, uint32_t number, Error *error)
{
    const StoredModule *module = module_id ? &self->modules.items[module_id - 1] : NULL;
    if (!module || !module->ptx || number >= module->ptx->insn_count)
        return error_set(error, "a log counts an instruction that its PTX lacks");
    if (module->listed[number])
        return true;
    module->listed[number] = true;
    const PtxInsn *insn = &module->ptx->insns[number];
    const PtxLocation *location = ptx_user_location(module->ptx, insn);
    const uint32_t line = location ? location->line : 0;
    uint64_t source = 0;
    return (!location || converter_add_source(self, location->file, &source, error)) &&
           INSERT(self, error, instruction, cell_integer(module_id), cell_integer(number), cell_integer(insn->ptx_line),
                  cell_text(insn->mnemonic), cell_id(source), cell_id(line));
}

static bool add_sample(Converter *self, Cell set, const AccessSample *sample, Error *error)
{
    uint64_t addresses[WARP_LANES];
    for (size_t lane = 0; lane < WARP_LANES; lane++)
        addresses[lane] = htole64(sample->addresses[lane]);
    return INSERT(self, error, sample, set, cell_integer(sample->insn),
                  cell_text(vocabulary_word(&space_words, sample->space)), cell_integer(sample->size),
                  cell_integer(sample->lanes), cell_integer(sample->cost), cell_integer(sample->ideal),
                  {CELL_BLOB, sizeof addresses, addresses});
}

static bool add_cache_counts(Converter *self, Cell set, const CacheCounts *cache, Error *error)
{
#define FIGURE_CELL(name) cell_integer(cache->figures.name),
    if (memcmp(&cache->figures, &(CacheFigures){0}, sizeof cache->figures) != 0 &&
        !INSERT(self, error, cache, set, CACHE_FIGURES(FIGURE_CELL)))
        return false;
#define ROW_CELL(name) cell_integer(row->name),
    VEC_EACH (row, cache->rows)
        if (!INSERT(self, error, cache_counts, set, cell_integer(row->insn), CACHE_ROW_FIGURES(ROW_CELL)))
            return false;
    VEC_EACH (reuse, cache->reuses)
        if (!INSERT(self, error, reuse, set, cell_text(vocabulary_word(&reuse_words, reuse->kind)),
                    cell_integer(reuse->bin), cell_integer(reuse->sectors)))
            return false;
    return true;
}

bool converter_add_set(Converter *self, uint64_t id, KernelIds ids, uint64_t launches, const CountSet *set,
                       Error *error)
{
    const Cell own = cell_integer(id);
    if (!INSERT(self, error, count_set, own, cell_integer(ids.kernel), cell_integer(launches)))
        return false;
#define COUNT_CELL(name) cell_integer(row->counts.name),
    VEC_EACH (row, set->rows)
        if (!add_instruction(self, ids.module, row->insn, error) ||
            !INSERT(self, error, counts, own, cell_integer(row->insn), SCHEMA_COUNTS(COUNT_CELL)))
            return false;
    VEC_EACH (sample, set->samples)
        if (!add_sample(self, own, sample, error))
            return false;
    return add_cache_counts(self, own, &set->cache, error);
}

bool convert_counts(void *context, const LogCounts *counts, Error *error)
{
    Converter *self = context;
    KernelIds *ids = &self->log.kernels.items[counts->kernel];
    const bool is_pooled = counts->set->rows.count && ++ids->sets > SETS_BEFORE_POOLING;
    VEC_PUSH(self->log.sets, is_pooled ? 0 : ++self->count_sets);
    return is_pooled || converter_add_set(self, self->count_sets, *ids, 1, counts->set, error);
}
