#include "record/mix.h"

static InsnClass class_of_access(PtxSpace space)
{
    switch (space) {
    case PTX_GLOBAL: return CLASS_GLOBAL;
    case PTX_SHARED: return CLASS_SHARED;
    case PTX_LOCAL: return CLASS_LOCAL;
    case PTX_CONST:
    case PTX_PARAM: return CLASS_CONSTANT;
    default: return CLASS_GENERIC;
    }
}

static InsnClass class_of_arithmetic(PtxType type)
{
    if (ptx_type_kind(type) != PTX_KIND_FLOAT)
        return CLASS_INTEGER;
    return type == PTX_F64 ? CLASS_FP64 : type == PTX_F32 ? CLASS_FP32 : CLASS_FP16;
}

static InsnClass class_by_properties(const PtxInsn *insn)
{
    const unsigned properties = ptx_op_properties(insn->op);
    return properties & PTX_ENDS_BLOCK  ? CLASS_CONTROL
           : properties & PTX_SYNCS     ? CLASS_SYNC
           : properties & PTX_WARP_WIDE ? CLASS_WARP
           : properties & PTX_PURE      ? class_of_arithmetic(insn->types[0])
                                        : CLASS_OTHER;
}

InsnClass insn_class(const PtxInsn *insn)
{
    switch (insn->op) {
    case PTX_OP_LD:
    case PTX_OP_LDU:
    case PTX_OP_ST: return class_of_access(insn->spaces[0]);
    case PTX_OP_LDMATRIX:
    case PTX_OP_STMATRIX: return CLASS_SHARED;
    case PTX_OP_CP: return insn->spaces[0] == PTX_GENERIC ? CLASS_SYNC : CLASS_GLOBAL;
    case PTX_OP_WMMA: return ptx_has_modifier(insn, "mma") ? CLASS_TENSOR : class_of_access(insn->spaces[0]);
    case PTX_OP_WGMMA: return ptx_has_modifier(insn, "mma_async") ? CLASS_TENSOR : CLASS_SYNC;
    case PTX_OP_MMA: return CLASS_TENSOR;
    case PTX_OP_ATOM:
    case PTX_OP_RED: return CLASS_ATOMIC;
    case PTX_OP_TEX:
    case PTX_OP_TLD4:
    case PTX_OP_TXQ:
    case PTX_OP_SULD:
    case PTX_OP_SUST:
    case PTX_OP_SURED:
    case PTX_OP_SUQ: return CLASS_TEXTURE;
    case PTX_OP_COS:
    case PTX_OP_SIN:
    case PTX_OP_EX2:
    case PTX_OP_LG2:
    case PTX_OP_TANH:
    case PTX_OP_RCP:
    case PTX_OP_RSQRT:
    case PTX_OP_SQRT: return CLASS_SPECIAL;
    case PTX_OP_SET:
    case PTX_OP_SETP:
    case PTX_OP_SELP:
    case PTX_OP_SLCT:
    case PTX_OP_TESTP:
    case PTX_OP_ISSPACEP: return CLASS_COMPARE;
    case PTX_OP_CVT: return CLASS_CONVERT;
    case PTX_OP_MOV:
    case PTX_OP_CVTA: return CLASS_MOVE;
    case PTX_OP_FENCE:
    case PTX_OP_MEMBAR:
    case PTX_OP_MBARRIER: return CLASS_SYNC;
    case PTX_OP_ACTIVEMASK: return CLASS_WARP;
    case PTX_OP_CALL: return CLASS_CONTROL;
    default: return class_by_properties(insn);
    }
}

const char *insn_class_name(InsnClass class)
{
#define CLASS(id, name) name,
    static const char *const names[] = {INSN_CLASSES(CLASS)};
#undef CLASS
    return names[class];
}
