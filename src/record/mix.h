/* The classes of the instruction mix. */
#pragma once

#include "ptx/ir.h"

/* CLASS(id, name): the names are those of the JSON report. */
#define INSN_CLASSES(CLASS)                                                            \
    CLASS(FP16, "fp16")                                                                \
    CLASS(FP32, "fp32")                                                                \
    CLASS(FP64, "fp64")                                                                \
    CLASS(SPECIAL, "special") /* roots, reciprocals, sines, logarithms and the like */ \
    CLASS(TENSOR, "tensor")                                                            \
    CLASS(INTEGER, "integer") /* with logic and shifts */                              \
    CLASS(COMPARE, "compare") /* with selects */                                       \
    CLASS(CONVERT, "convert")                                                          \
    CLASS(MOVE, "move") /* with conversions of addresses */                            \
    CLASS(GLOBAL, "global")                                                            \
    CLASS(SHARED, "shared")                                                            \
    CLASS(LOCAL, "local")                                                              \
    CLASS(CONSTANT, "constant") /* with parameters */                                  \
    CLASS(GENERIC, "generic")   /* an access whose space shows only as it runs */      \
    CLASS(TEXTURE, "texture")   /* with surfaces */                                    \
    CLASS(ATOMIC, "atomic")                                                            \
    CLASS(WARP, "warp") /* shuffles, votes and the like */                             \
    CLASS(SYNC, "sync")                                                                \
    CLASS(CONTROL, "control")                                                          \
    CLASS(OTHER, "other")

typedef enum InsnClass {
#define CLASS(id, name) CLASS_##id,
    INSN_CLASSES(CLASS)
#undef CLASS
        CLASS_COUNT
} InsnClass;

InsnClass insn_class(const PtxInsn *insn);
const char *insn_class_name(InsnClass class);
