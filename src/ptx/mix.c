#include "ptx/mix.h"

const char *ptx_class_name(PtxClass kind)
{
#define CLASS(id, name) name,
    static const char *const names[] = {PTX_CLASSES(CLASS)};
#undef CLASS
    return names[kind];
}

static PtxClass class_of_access(const PtxInsn *insn)
{
    /* An asynchronous copy names its source last. */
    switch (insn->spaces[1] ? insn->spaces[1] : insn->spaces[0]) {
    case PTX_GLOBAL: return PTX_CLASS_GLOBAL;
    case PTX_SHARED: return PTX_CLASS_SHARED;
    case PTX_LOCAL: return PTX_CLASS_LOCAL;
    case PTX_CONST: return PTX_CLASS_CONSTANT;
    case PTX_PARAM: return PTX_CLASS_MOVE;
    default: return insn->op == PTX_OP_CP ? PTX_CLASS_SYNC : PTX_CLASS_GENERIC;
    }
}

static PtxClass class_of_arithmetic(const PtxInsn *insn)
{
    const PtxType type = insn->op == PTX_OP_SET ? insn->types[1] : insn->types[0];
    return ptx_type_kind(type) != PTX_KIND_FLOAT ? PTX_CLASS_INTEGER
           : type == PTX_F64                     ? PTX_CLASS_FP64
           : type == PTX_F32                     ? PTX_CLASS_FP32
                                                 : PTX_CLASS_FP16;
}

PtxClass ptx_class_of(const PtxInsn *insn)
{
    switch (insn->op) {
    case PTX_OP_MOV:
    case PTX_OP_CVT:
    case PTX_OP_CVTA:
    case PTX_OP_SELP:
    case PTX_OP_SLCT: return PTX_CLASS_MOVE;
    case PTX_OP_MMA:
    case PTX_OP_WMMA:
    case PTX_OP_WGMMA: return PTX_CLASS_TENSOR;
    case PTX_OP_TEX:
    case PTX_OP_TLD4:
    case PTX_OP_SULD:
    case PTX_OP_SUST: return PTX_CLASS_TEXTURE;
    case PTX_OP_ATOM:
    case PTX_OP_RED:
    case PTX_OP_SURED: return PTX_CLASS_ATOMIC;
    case PTX_OP_CALL: return PTX_CLASS_CONTROL;
    default: break;
    }
    const unsigned properties = ptx_op_properties(insn->op);
    return properties & (PTX_READS | PTX_WRITES) ? class_of_access(insn)
           : properties & PTX_PURE               ? class_of_arithmetic(insn)
           : properties & PTX_WARP_WIDE          ? PTX_CLASS_WARP
           : properties & PTX_SYNCS              ? PTX_CLASS_SYNC
           : properties & PTX_ENDS_BLOCK         ? PTX_CLASS_CONTROL
                                                 : PTX_CLASS_OTHER;
}

PtxMix ptx_mix(const PtxModule *module, const PtxReach *reach)
{
    PtxMix mix = {0};
    for (uint32_t f = 0; f < module->function_count; f++) {
        const PtxFunction *function = module->functions[f];
        for (uint32_t i = 0; reach->functions[f] && i < function->insn_count; i++, mix.total++)
            mix.counts[ptx_class_of(&function->insns[i])]++;
    }
    return mix;
}
