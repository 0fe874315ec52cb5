/* A parsed PTX module. It is read-only, and everything in it lives as long as the module.
 * The parser knows PTX's grammar, not each instruction's: an unknown opcode or modifier is kept by name,
 * and whoever needs its meaning refuses it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/warp.h"

#define PTX_NONE UINT32_MAX /* no register, location or block */

typedef enum PtxProperty {
    PTX_PURE = 1 << 0,  /* a lane's results depend on its operands alone (and on the carry flag) */
    PTX_READS = 1 << 1, /* memory */
    PTX_WRITES = 1 << 2,
    PTX_WARP_WIDE = 1 << 3, /* lanes exchange values */
    PTX_SYNCS = 1 << 4,
    PTX_ENDS_BLOCK = 1 << 5,
} PtxProperty;

typedef enum PtxOp {
    PTX_OP_UNKNOWN,
#define OP(id, spelling, properties) PTX_OP_##id,
#include "ptx/ops.def"
#undef OP
    PTX_OP_COUNT
} PtxOp;

/* TYPE(id, spelling, bits, kind) */
#define PTX_TYPES(TYPE)                        \
    TYPE(PRED, "pred", 1, PREDICATE)           \
    TYPE(B1, "b1", 1, BITS)                    \
    TYPE(B8, "b8", 8, BITS)                    \
    TYPE(B16, "b16", 16, BITS)                 \
    TYPE(B32, "b32", 32, BITS)                 \
    TYPE(B64, "b64", 64, BITS)                 \
    TYPE(B128, "b128", 128, BITS)              \
    TYPE(U2, "u2", 2, UNSIGNED)                \
    TYPE(U4, "u4", 4, UNSIGNED)                \
    TYPE(U8, "u8", 8, UNSIGNED)                \
    TYPE(U16, "u16", 16, UNSIGNED)             \
    TYPE(U32, "u32", 32, UNSIGNED)             \
    TYPE(U64, "u64", 64, UNSIGNED)             \
    TYPE(U16X2, "u16x2", 32, UNSIGNED)         \
    TYPE(S2, "s2", 2, SIGNED)                  \
    TYPE(S4, "s4", 4, SIGNED)                  \
    TYPE(S8, "s8", 8, SIGNED)                  \
    TYPE(S16, "s16", 16, SIGNED)               \
    TYPE(S32, "s32", 32, SIGNED)               \
    TYPE(S64, "s64", 64, SIGNED)               \
    TYPE(S16X2, "s16x2", 32, SIGNED)           \
    TYPE(E4M3, "e4m3", 8, FLOAT)               \
    TYPE(E5M2, "e5m2", 8, FLOAT)               \
    TYPE(E4M3X2, "e4m3x2", 16, FLOAT)          \
    TYPE(E5M2X2, "e5m2x2", 16, FLOAT)          \
    TYPE(F16, "f16", 16, FLOAT)                \
    TYPE(F16X2, "f16x2", 32, FLOAT)            \
    TYPE(BF16, "bf16", 16, FLOAT)              \
    TYPE(BF16X2, "bf16x2", 32, FLOAT)          \
    TYPE(TF32, "tf32", 32, FLOAT)              \
    TYPE(F32, "f32", 32, FLOAT)                \
    TYPE(F64, "f64", 64, FLOAT)                \
    TYPE(TEXREF, "texref", 64, OPAQUE)         \
    TYPE(SAMPLERREF, "samplerref", 64, OPAQUE) \
    TYPE(SURFREF, "surfref", 64, OPAQUE)

typedef enum PtxType {
    PTX_TYPE_NONE,
#define TYPE(id, spelling, bits, kind) PTX_##id,
    PTX_TYPES(TYPE)
#undef TYPE
} PtxType;

typedef enum PtxTypeKind {
    PTX_KIND_OPAQUE,
    PTX_KIND_PREDICATE,
    PTX_KIND_BITS,
    PTX_KIND_UNSIGNED,
    PTX_KIND_SIGNED,
    PTX_KIND_FLOAT,
} PtxTypeKind;

/* `.shared::cta` is PTX_SHARED, and `.param::entry` and `.param::func` are PTX_PARAM.
 * `.shared::cluster` is PTX_SHARED with the modifier "shared::cluster". */
typedef enum PtxSpace { PTX_GENERIC, PTX_GLOBAL, PTX_SHARED, PTX_LOCAL, PTX_CONST, PTX_PARAM, PTX_REG } PtxSpace;

typedef enum PtxLinkage { PTX_INTERNAL, PTX_VISIBLE, PTX_WEAK, PTX_COMMON, PTX_EXTERN } PtxLinkage;

typedef struct PtxVariable PtxVariable;
typedef struct PtxFunction PtxFunction;

/* An address within an initialiser, known only once the module is loaded. */
typedef struct PtxRelocation {
    uint64_t offset;             /* of the bytes to fill */
    uint8_t size;                /* 8 or 4; 1 for a masked byte such as 0xFF00(generic(x)) */
    uint8_t shift;               /* bits to drop from the address first */
    bool generic;                /* written generic(x) */
    const PtxVariable *variable; /* this or the function */
    const PtxFunction *function;
    int64_t addend;
} PtxRelocation;

struct PtxVariable {
    const char *name;
    uint32_t index; /* in PtxModule.variables */
    PtxSpace space;
    PtxLinkage linkage; /* PTX_EXTERN only if the module does not define it, as for dynamic shared memory */
    PtxType type;
    uint32_t align;
    uint64_t size; /* in bytes; 0 for `name[]` */
    bool managed;
    const PtxFunction *owner; /* of a parameter, or of a variable declared in a body; else NULL */
    uint32_t reg;             /* the register of a `.reg` parameter; else PTX_NONE */
    const uint8_t *initial;   /* `initial_size` bytes, which zeros follow */
    uint64_t initial_size;
    const PtxRelocation *relocations;
    uint32_t relocation_count;
};

/* Registers are numbered per function, so a name that two scopes declare gives two. Only those in use get a
 * number. A vector register becomes one per element, and its uses become PTX_OPERAND_VECTOR or the element. */
typedef struct PtxRegister {
    const char *name;
    PtxType type;
} PtxRegister;

typedef enum PtxOperandKind {
    PTX_OPERAND_REGISTER, /* reg, type, negated, name (a selector such as "b0" or "h10", or NULL) */
    PTX_OPERAND_SPECIAL,  /* name, such as "%tid.x"; also the text of a rare form such as "%r1+4" or "array[%r1]" */
    PTX_OPERAND_INTEGER,  /* value, with constant expressions and WARP_SZ folded */
    PTX_OPERAND_FLOAT32,  /* value holds the bits of 0f... */
    PTX_OPERAND_FLOAT64,  /* value holds the bits of 0d... or of a decimal constant */
    PTX_OPERAND_VARIABLE, /* the address of variable, plus value */
    PTX_OPERAND_FUNCTION, /* function; for a call's prototype or target list, NULL, and name is its directive */
    PTX_OPERAND_LABEL,    /* name; value is the position in `insns`, which may be insn_count */
    PTX_OPERAND_ADDRESS,  /* [items[0] + value]; textures have more items, as in [handle, {x, y}] */
    PTX_OPERAND_VECTOR,   /* {items} */
    PTX_OPERAND_PAIR,     /* items[0]|items[1] */
    PTX_OPERAND_LIST,     /* a call's (items), or the labels that a brx chooses from */
    PTX_OPERAND_SINK,     /* _ */
} PtxOperandKind;

typedef struct PtxOperand {
    PtxOperandKind kind;
    bool negated; /* !p, or -r in vmad */
    PtxType type; /* with which the register was declared */
    uint32_t reg;
    uint32_t item_count;
    const struct PtxOperand *items;
    uint64_t value;
    const char *name;
    const PtxVariable *variable;
    const PtxFunction *function;
} PtxOperand;

enum { PTX_MAX_TYPES = 4 };

/* A call's operands are always (results), callee, (arguments), with empty lists where the text has none,
 * and then the prototype if it is indirect. */
typedef struct PtxInsn {
    PtxOp op;
    const char *mnemonic;         /* as written: "ld.global.nc.v4.f32" */
    PtxType types[PTX_MAX_TYPES]; /* in the order written, then PTX_TYPE_NONE */
    PtxSpace spaces[2];           /* in the order written, then PTX_GENERIC */
    uint8_t vector;               /* 2, 4 or 8 for .v2, .v4 or .v8; else 1 */
    uint8_t modifier_count;
    const char *const *modifiers; /* every other dotted word, in order and without its dot: "nc" */
    uint32_t guard;               /* the register of @p, or PTX_NONE */
    bool guard_negated;
    bool has_result; /* operands[0] is written, and the rest are read */
    bool merged;     /* the compiler gave it no line, so its location is a neighbour's */
    uint32_t operand_count;
    const PtxOperand *operands;
    uint32_t index;         /* in PtxModule.insns: the key of all counts */
    uint32_t location;      /* in PtxModule.locations, or PTX_NONE */
    uint32_t user_location; /* likewise: what ptx_user_location gives */
    uint32_t ptx_line;      /* from 1 */
    uint32_t text_begin;    /* the statement's bytes in PtxModule.text, from its guard through its semicolon */
    uint32_t text_end;
} PtxInsn;

struct PtxFunction {
    const char *name;
    uint32_t index; /* in PtxModule.functions */
    bool is_kernel, has_body;
    bool debug; /* as its module */
    PtxLinkage linkage;
    const PtxVariable *const *parameters, *const *results;
    uint32_t parameter_count, result_count;
    const PtxVariable *const *variables; /* those its body declares, in any space and scope */
    uint32_t variable_count;
    const PtxRegister *registers;
    uint32_t register_count;
    const PtxInsn *insns; /* a slice of PtxModule.insns */
    uint32_t insn_count;
    Dim3 max_threads, required_threads; /* .maxntid and .reqntid; zero if absent */
    Dim3 required_cluster;              /* .reqnctapercluster */
    uint32_t min_blocks, max_registers; /* .minnctapersm and .maxnreg */
    uint32_t location;                  /* of its heading, in PtxModule.locations; or PTX_NONE */
    uint32_t text_begin, body_begin;    /* in PtxModule.text: its first directive, and its opening brace */
    uint32_t text_end;
};

typedef struct PtxLocation {
    const char *file;
    uint32_t line, column;
    uint32_t inlined_at; /* the location of the call that was inlined, or PTX_NONE */
} PtxLocation;

typedef struct PtxModule {
    const char *text;
    uint32_t text_length;
    uint32_t version;                    /* 90 for .version 9.0 */
    const char *target;                  /* "sm_90a" */
    uint32_t sm;                         /* 90 */
    bool debug;                          /* built with -G, so ptxas does not optimise it */
    const PtxFunction *const *functions; /* a declaration and its definition are one function */
    uint32_t function_count;
    const PtxVariable *const *variables; /* all of them, those of functions too */
    uint32_t variable_count;
    const PtxInsn *insns; /* in the order of the text */
    uint32_t insn_count;
    const PtxLocation *locations;
    uint32_t location_count;
    Arena arena;
} PtxModule;

unsigned ptx_op_properties(PtxOp op);
const char *ptx_type_name(PtxType type);
uint32_t ptx_type_bits(PtxType type);
PtxTypeKind ptx_type_kind(PtxType type);
bool ptx_has_modifier(const PtxInsn *insn, const char *modifier);

/* NULL if there is none. Variables are looked for at module scope. */
const PtxFunction *ptx_find_function(const PtxModule *module, const char *name);
const PtxVariable *ptx_find_variable(const PtxModule *module, const char *name);

/* Where a kernel's parameter lies in the launch's parameter buffer. `position` may be parameter_count,
 * which gives the buffer's size. */
uint32_t ptx_parameter_offset(const PtxFunction *kernel, uint32_t position);
