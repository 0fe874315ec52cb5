/* Tells the user when the files of ranks do not make up one whole job, as when a pattern also matches older ones. */
#include "base/order.h"
#include "base/text.h"
#include "profile/loader.h"

static void add_note(Loader *self, NoteLevel level, char *message)
{
    VEC_PUSH(self->profile->notes, (ProfileNote){.level = level, .message = loader_text(self, message)});
    free(message);
}

static int by_rank(const void *left, const void *right)
{
    return ORDER(((const RankFile *)left)->rank, ((const RankFile *)right)->rank);
}

/* A file that is not of the first one's job, or NULL. */
static const RankFile *find_stranger(const RankFile *files, size_t count)
{
    const RankFile *known = NULL;
    for (const RankFile *file = files; file < files + count; file++) {
        if (file > files && file->rank == file[-1].rank)
            return file;
        if (file->ranks == LOG_UNKNOWN)
            continue;
        if (known && (file->ranks != known->ranks || file->job != known->job))
            return file;
        known = file;
    }
    return NULL;
}

void note_on_ranks(Loader *self)
{
    RankFile *files = self->rank_files.items;
    const size_t count = self->rank_files.count;
    if (!count)
        return;
    qsort(files, count, sizeof *files, by_rank);
    const RankFile *stranger = find_stranger(files, count);
    uint32_t ranks = 0, missing = 0;
    for (const RankFile *file = files; file < files + count; file++) {
        ranks = file->ranks == LOG_UNKNOWN ? ranks : file->ranks;
        missing += file->rank == missing;
    }
    if (stranger)
        add_note(
            self, NOTE_WARNING,
            string_printf("these ranks are not all of one job; see whether %s is from another run", stranger->path));
    else if (count == 1 && ranks > 1)
        add_note(self, NOTE_INFO,
                 string_printf("this is rank %u of %u; give `lanewise report` all their files to see the whole job",
                               files->rank, ranks));
    else if (count < ranks)
        add_note(self, NOTE_WARNING,
                 string_printf("these are only %zu of the job's %u ranks; the first that is missing is rank %u", count,
                               ranks, missing));
}
