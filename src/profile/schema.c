#include "profile/schema.h"

#include <string.h>

#include "device/occupancy.h"

#define ONE_MORE(name) +1 // NOLINT(bugprone-macro-parentheses): a term of a sum
_Static_assert(sizeof(InsnCounts) == (0 SCHEMA_COUNTS(ONE_MORE)) * sizeof(uint64_t), "a count has no column");

#define COUNT_COLUMN(name) "  " #name " INTEGER NOT NULL,\n"

// clang-format off
const char schema_sql[] =
    "CREATE TABLE run (\n"
    "  writer TEXT NOT NULL,\n"
    "  created INTEGER NOT NULL,\n"
    "  directory TEXT,\n"
    "  exit_status INTEGER,\n"
    "  rank INTEGER);\n"
    "CREATE TABLE argument (\n"
    "  position INTEGER PRIMARY KEY,\n"
    "  text TEXT NOT NULL);\n"
    "CREATE TABLE process (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  pid INTEGER,\n"
    "  engine TEXT NOT NULL,\n"
    "  parent INTEGER,\n"
    "  program TEXT,\n"
    "  host TEXT,\n"
    "  job TEXT,\n"
    "  rank INTEGER,\n"
    "  ranks INTEGER);\n"
    "CREATE TABLE clock (\n"
    "  process INTEGER PRIMARY KEY REFERENCES process,\n"
    "  own_ns INTEGER NOT NULL,\n"
    "  wall_ns INTEGER NOT NULL);\n"
    "CREATE TABLE device (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  process INTEGER NOT NULL REFERENCES process,\n"
    "  ordinal INTEGER,\n"
    "  name TEXT,\n"
    "  sm INTEGER,\n"
    "  multiprocessors INTEGER);\n"
    "CREATE TABLE source (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  path TEXT NOT NULL,\n"
    "  text TEXT);\n"
    "CREATE TABLE module (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  ptx TEXT NOT NULL);\n"
    "CREATE TABLE instruction (\n"
    "  module INTEGER NOT NULL REFERENCES module,\n"
    "  number INTEGER NOT NULL,\n"
    "  ptx_line INTEGER NOT NULL,\n"
    "  mnemonic TEXT NOT NULL,\n"
    "  source INTEGER REFERENCES source,\n"
    "  line INTEGER,\n"
    "  PRIMARY KEY (module, number)) WITHOUT ROWID;\n"
    "CREATE TABLE kernel (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  module INTEGER REFERENCES module,\n"
    "  symbol TEXT NOT NULL,\n"
    "  name TEXT NOT NULL,\n"
    "  registers INTEGER,\n"
    "  static_shared_bytes INTEGER,\n"
    "  local_bytes INTEGER);\n"
    "CREATE TABLE count_set (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  kernel INTEGER NOT NULL REFERENCES kernel,\n"
    "  launches INTEGER NOT NULL);\n"
    "CREATE TABLE counts (\n"
    "  count_set INTEGER NOT NULL REFERENCES count_set,\n"
    "  instruction INTEGER NOT NULL,\n"
    SCHEMA_COUNTS(COUNT_COLUMN)
    "  PRIMARY KEY (count_set, instruction)) WITHOUT ROWID;\n"
    "CREATE TABLE sample (\n"
    "  count_set INTEGER NOT NULL REFERENCES count_set,\n"
    "  instruction INTEGER NOT NULL,\n"
    "  space TEXT NOT NULL,\n"
    "  size INTEGER NOT NULL,\n"
    "  lanes INTEGER NOT NULL,\n"
    "  cost INTEGER NOT NULL,\n"
    "  ideal INTEGER NOT NULL,\n"
    "  addresses BLOB NOT NULL,\n"
    "  PRIMARY KEY (count_set, instruction, space)) WITHOUT ROWID;\n"
    "CREATE TABLE cache (\n"
    "  count_set INTEGER NOT NULL REFERENCES count_set,\n"
    CACHE_FIGURES(COUNT_COLUMN)
    "  PRIMARY KEY (count_set));\n"
    "CREATE TABLE cache_counts (\n"
    "  count_set INTEGER NOT NULL REFERENCES count_set,\n"
    "  instruction INTEGER NOT NULL,\n"
    CACHE_ROW_FIGURES(COUNT_COLUMN)
    "  PRIMARY KEY (count_set, instruction)) WITHOUT ROWID;\n"
    "CREATE TABLE reuse (\n"
    "  count_set INTEGER NOT NULL REFERENCES count_set,\n"
    "  kind TEXT NOT NULL,\n"
    "  bin INTEGER NOT NULL,\n"
    "  sectors INTEGER NOT NULL,\n"
    "  PRIMARY KEY (count_set, kind, bin)) WITHOUT ROWID;\n"
    "CREATE TABLE shape (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  kernel INTEGER NOT NULL REFERENCES kernel,\n"
    "  device INTEGER NOT NULL REFERENCES device,\n"
    "  grid_x INTEGER NOT NULL, grid_y INTEGER NOT NULL, grid_z INTEGER NOT NULL,\n"
    "  block_x INTEGER NOT NULL, block_y INTEGER NOT NULL, block_z INTEGER NOT NULL,\n"
    "  dynamic_shared_bytes INTEGER,\n"
    "  blocks_per_sm INTEGER,\n"
    "  max_warps_per_sm INTEGER,\n"
    "  occupancy_limit TEXT);\n"
    "CREATE TABLE launch (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  shape INTEGER NOT NULL REFERENCES shape,\n"
    "  stream INTEGER,\n"
    "  start_ns INTEGER,\n"
    "  duration_ns INTEGER,\n"
    "  count_set INTEGER REFERENCES count_set,\n"
    "  method TEXT,\n"
    "  sampling TEXT,\n"
    "  correlation INTEGER);\n"
    "CREATE TABLE site (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  function TEXT,\n"
    "  source INTEGER REFERENCES source,\n"
    "  line INTEGER);\n"
    "CREATE TABLE activity (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  process INTEGER NOT NULL REFERENCES process,\n"
    "  kind TEXT NOT NULL,\n"
    "  name TEXT,\n"
    "  thread INTEGER,\n"
    "  device INTEGER,\n"
    "  stream INTEGER,\n"
    "  site INTEGER REFERENCES site,\n"
    "  direction TEXT,\n"
    "  memory TEXT);\n"
    "CREATE TABLE event (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  activity INTEGER NOT NULL REFERENCES activity,\n"
    "  start_ns INTEGER NOT NULL,\n"
    "  duration_ns INTEGER NOT NULL,\n"
    "  correlation INTEGER,\n"
    "  bytes INTEGER,\n"
    "  address INTEGER);\n"
    "CREATE TABLE mpi_call (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  activity INTEGER NOT NULL REFERENCES activity,\n"
    "  start_ns INTEGER NOT NULL,\n"
    "  duration_ns INTEGER NOT NULL,\n"
    "  role TEXT NOT NULL,\n"
    "  wall_ns INTEGER NOT NULL,\n"
    "  wall_duration_ns INTEGER NOT NULL);\n"
    "CREATE TABLE note (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  process INTEGER REFERENCES process,\n"
    "  kernel INTEGER REFERENCES kernel,\n"
    "  level TEXT NOT NULL,\n"
    "  message TEXT NOT NULL);\n";

#define VOCABULARY(name, ...)                                \
    static const char *const name##_list[] = {__VA_ARGS__}; \
    const Vocabulary name##_words = {name##_list, COUNT_OF(name##_list)}

VOCABULARY(engine, [ENGINE_CPU] = "cpu", [ENGINE_GPU] = "gpu");
VOCABULARY(method, [COUNT_EXECUTED] = "executed", [COUNT_PARTIAL] = "partial", [COUNT_REHEARSED] = "rehearsed",
           [COUNT_STOOD_IN] = "stood-in");
VOCABULARY(level, [NOTE_INFO] = "info", [NOTE_WARNING] = "warning", [NOTE_FAULT] = "fault", [NOTE_REFUSAL] = "refusal");
VOCABULARY(space, [PTX_GLOBAL] = "global", [PTX_SHARED] = "shared");
VOCABULARY(limit, [LIMIT_WARPS] = "warps", [LIMIT_REGISTERS] = "registers", [LIMIT_SHARED] = "shared",
           [LIMIT_BLOCKS] = "blocks");
VOCABULARY(sampling, [SAMPLING_BLOCK] = "block", [SAMPLING_WARP] = "warp");
VOCABULARY(kind, [EVENT_SYNC] = "sync", [EVENT_ALLOCATE] = "allocate", [EVENT_FREE] = "free", [EVENT_CALL] = "call",
           [EVENT_RANGE] = "range", [EVENT_MARK] = "mark", [EVENT_MPI] = "mpi", [EVENT_OVERHEAD] = "overhead",
           [EVENT_MODELLED] = "modelled", [EVENT_COPY] = "copy", [EVENT_MEMSET] = "memset",
           [EVENT_MIGRATION] = "migration", [EVENT_UNLISTED] = "kernel");
VOCABULARY(direction, [DIRECTION_TO_DEVICE] = "to-device", [DIRECTION_TO_HOST] = "to-host",
           [DIRECTION_IN_DEVICE] = "in-device", [DIRECTION_IN_HOST] = "in-host", [DIRECTION_PEER] = "peer");
VOCABULARY(memory, [MEMORY_PAGEABLE] = "pageable", [MEMORY_PINNED] = "pinned", [MEMORY_MANAGED] = "managed",
           [MEMORY_DEVICE] = "device");
VOCABULARY(role, [MPI_ROLE_LOCAL] = "local", [MPI_ROLE_POLL] = "poll", [MPI_ROLE_WAIT] = "wait",
           [MPI_ROLE_MEETING] = "meeting");
VOCABULARY(reuse, [REUSE_L1_READ] = "l1-read", [REUSE_L2_READ] = "l2-read", [REUSE_L2_WRITE] = "l2-write",
           [REUSE_INHERITED] = "inherited", [REUSE_REWRITTEN] = "rewritten");
// clang-format on

_Static_assert(COUNT_OF(reuse_list) == REUSE_KINDS, "a kind of reuse has no word");

const char *vocabulary_word(const Vocabulary *vocabulary, uint32_t value)
{
    return value < vocabulary->count ? vocabulary->words[value] : NULL;
}

uint32_t vocabulary_value(const Vocabulary *vocabulary, const char *word)
{
    for (uint32_t value = 0; word && value < vocabulary->count; value++)
        if (vocabulary->words[value] && strcmp(vocabulary->words[value], word) == 0)
            return value;
    return LOG_UNKNOWN;
}
