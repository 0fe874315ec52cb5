/* What kinds of instruction a kernel is made of, each counted once however often it runs. */
#pragma once

#include "ptx/flow.h"

/* CLASS(id, name) */
#define PTX_CLASSES(CLASS)      \
    CLASS(FP16, "fp16")         \
    CLASS(FP32, "fp32")         \
    CLASS(FP64, "fp64")         \
    CLASS(TENSOR, "tensor")     \
    CLASS(INTEGER, "integer")   \
    CLASS(MOVE, "move")         \
    CLASS(GLOBAL, "global")     \
    CLASS(SHARED, "shared")     \
    CLASS(LOCAL, "local")       \
    CLASS(CONSTANT, "constant") \
    CLASS(GENERIC, "generic")   \
    CLASS(TEXTURE, "texture")   \
    CLASS(ATOMIC, "atomic")     \
    CLASS(WARP, "warp")         \
    CLASS(SYNC, "sync")         \
    CLASS(CONTROL, "control")   \
    CLASS(OTHER, "other")

typedef enum PtxClass {
#define CLASS(id, name) PTX_CLASS_##id,
    PTX_CLASSES(CLASS)
#undef CLASS
        PTX_CLASS_COUNT
} PtxClass;

typedef struct PtxMix {
    uint32_t total, counts[PTX_CLASS_COUNT];
} PtxMix;

PtxClass ptx_class_of(const PtxInsn *insn);
const char *ptx_class_name(PtxClass kind);
/* Over the kernel and the functions that it can call. */
PtxMix ptx_mix(const PtxModule *module, const PtxReach *reach);
