/* What the rules on sectors and banks share: gathering wasteful accesses by line, and the words for their cost. */
#pragma once

#include "advice/layout.h"
#include "advice/rule.h"

/* Sums over all requests, in sectors or wavefronts. */
typedef struct Cost {
    double requests, actual, ideal;
} Cost;

typedef struct Access {
    const Step *step;
    const PtxInsn *insn;
    Cost cost;
    bool sampled;
    AccessSample sample;
    Layout layout; /* of the sample; scattered without one */
    Value address;
} Access;

typedef struct AccessLine {
    Place place;
    Cost cost; /* of its wasteful accesses */
    VEC(Access) accesses;
    Access worst;
} AccessLine;

typedef VEC(AccessLine) AccessLines;

/* False for a step that made no request in the space, or whose addresses the program does not choose lane by lane. */
bool access_of(const Subject *subject, const Step *step, PtxSpace space, Access *access);
void access_lines_add(AccessLines *lines, const Access *access);
void access_lines_free(AccessLines *lines);
/* The waste from which a line is reported, in a kernel whose accesses of that space cost so much. */
double least_line_waste(const AccessLines *lines, double kernel_cost);

/* Whether its requests mostly cost as much as the worst one. */
bool access_is_steady(const Access *access);
/* Whether the layout of its worst request can be trusted to explain it. */
bool access_has_pattern(const Access *access);
/* Whether the lanes of a global access take consecutive elements, one each. */
bool access_is_consecutive(const Access *access);

/* Appends the name of the shared array that it uses, or words in its place. */
void add_shared_array(Text *text, const Access *access);
/* Blames the line, and starts its evidence: "32 sectors a request where 4 would do: in the load, ". */
Site *blame_access_line(Remedy *remedy, const AccessLine *line, PtxSpace space);
