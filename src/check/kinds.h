/* What `lanewise check` looks for. */
#pragma once

#include "base/error.h"

typedef enum Tool { TOOL_MEMORY, TOOL_RACE, TOOL_INIT, TOOL_SYNC, TOOL_LEAK, TOOL_HOST, TOOL_COUNT } Tool;

#define ALL_TOOLS "memory,race,init,sync,leak,host"

/* A rule has several kinds, which differ in their fix. */
typedef enum Kind {
#define KIND(id, rule, tool, fix) KIND_##id,
#include "check/kinds.def"
#undef KIND
    KIND_COUNT
} Kind;

typedef struct KindInfo {
    const char *rule;
    Tool tool;
    const char *fix;
} KindInfo;

extern const KindInfo kind_infos[KIND_COUNT];
extern const char *const tool_names[TOOL_COUNT];

/* From names between commas to a bit for each Tool. */
bool tools_parse(const char *list, unsigned *tools, Error *error);

/* Whether this process runs under `lanewise check`, and with a certain tool. */
bool checking(void);
bool checking_for(Tool tool);
