#include "check/kinds.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "record/settings.h"

const KindInfo kind_infos[KIND_COUNT] = {
#define KIND(id, rule, tool, fix) {rule, tool, fix},
#include "check/kinds.def"
#undef KIND
};

const char *const tool_names[TOOL_COUNT] = {"memory", "race", "init", "sync", "leak", "host"};

bool tools_parse(const char *list, unsigned *tools, Error *error)
{
    *tools = 0;
    for (const char *at = list; *(at += strspn(at, ", ")); at += strcspn(at, ", ")) {
        const size_t length = strcspn(at, ", ");
        unsigned tool = 0;
        while (tool < TOOL_COUNT && (strncasecmp(at, tool_names[tool], length) != 0 || tool_names[tool][length]))
            tool++;
        if (tool == TOOL_COUNT)
            return error_set(error, "there is no tool '%.*s'; choose from " ALL_TOOLS, (int)length, at);
        *tools |= 1u << tool;
    }
    return *tools || error_set(error, "no tool is named; choose from " ALL_TOOLS);
}

static unsigned tools_in_use(void)
{
    enum { KNOWN = 1 << TOOL_COUNT };
    static atomic_uint known;
    unsigned tools = atomic_load_explicit(&known, memory_order_relaxed);
    if (!tools) {
        const char *list = getenv(ENV_CHECK);
        if (list)
            tools_parse(list, &tools, &(Error){""});
        known = tools | KNOWN;
    }
    return tools & (KNOWN - 1);
}

bool checking(void)
{
    return tools_in_use() != 0;
}

bool checking_for(Tool tool)
{
    return tools_in_use() >> tool & 1;
}
