#include "twin/requests.h"

#include "base/alloc.h"

enum { CHUNK_BYTES = 16, MATRIX_ROWS = 8 };

static const PtxOperand *find_address(const PtxInsn *insn, uint32_t from)
{
    for (uint32_t i = from; i < insn->operand_count; i++)
        if (insn->operands[i].kind == PTX_OPERAND_ADDRESS)
            return &insn->operands[i];
    return NULL;
}

static Request *add_request(Requests *requests, const PtxInsn *insn, uint32_t size)
{
    Request *request = &requests->items[requests->count++];
    *request = (Request){.address = find_address(insn, 0),
                         .space = insn->spaces[0],
                         .size = size,
                         .rule = access_bank_rule(insn),
                         .reads = insn->op != PTX_OP_ST && insn->op != PTX_OP_STMATRIX,
                         .writes = ptx_op_properties(insn->op) & PTX_WRITES,
                         .lane_limit = WARP_LANES};
    return request;
}

static bool add_plain(Requests *requests, const PtxInsn *insn)
{
    if (ptx_has_modifier(insn, "async") || ptx_has_modifier(insn, "bulk"))
        return false;
    if (insn->spaces[0] != PTX_PARAM && insn->spaces[0] != PTX_CONST)
        add_request(requests, insn, ptx_type_bits(insn->types[0]) / 8 * insn->vector);
    return true;
}

static bool add_matrices(Requests *requests, const PtxInsn *insn)
{
    const uint32_t matrices = ptx_has_modifier(insn, "x4") ? 4 : ptx_has_modifier(insn, "x2") ? 2 : 1;
    add_request(requests, insn, CHUNK_BYTES)->lane_limit = matrices * MATRIX_ROWS;
    return ptx_has_modifier(insn, "m8n8");
}

/* cp.async [shared], [global], size {, source size or ignore} {, cache policy} */
static bool add_copy(Requests *requests, const PtxInsn *insn)
{
    if (ptx_has_modifier(insn, "bulk"))
        return false;
    if (!ptx_has_modifier(insn, "ca") && !ptx_has_modifier(insn, "cg"))
        return true; /* it commits, waits or arrives */
    if (insn->operand_count < 3)
        return false;
    const uint32_t size = (uint32_t)insn->operands[2].value;
    Request *source = add_request(requests, insn, size);
    source->address = find_address(insn, 1);
    source->space = PTX_GLOBAL;
    source->writes = false;
    if (insn->operand_count - ptx_has_modifier(insn, "L2::cache_hint") > 3)
        source->source_size = &insn->operands[3];
    add_request(requests, insn, size)->space = PTX_SHARED;
    return true;
}

/* The rows and columns of the matrix that a wmma.load or wmma.store moves. */
static bool tile_shape(const PtxInsn *insn, uint32_t *rows, uint32_t *columns)
{
    static const struct {
        const char *name;
        uint32_t m, n, k;
    } shapes[] = {{"m16n16k16", 16, 16, 16}, {"m8n32k16", 8, 32, 16}, {"m32n8k16", 32, 8, 16}, {"m16n16k8", 16, 16, 8},
                  {"m8n8k4", 8, 8, 4},       {"m8n8k32", 8, 8, 32},   {"m8n8k128", 8, 8, 128}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (ptx_has_modifier(insn, shapes[i].name)) {
            *rows = ptx_has_modifier(insn, "b") ? shapes[i].k : shapes[i].m;
            *columns = ptx_has_modifier(insn, "a") ? shapes[i].k : shapes[i].n;
            return true;
        }
    return false;
}

static bool add_tile(Requests *requests, const PtxInsn *insn)
{
    const bool stores = ptx_has_modifier(insn, "store"), by_rows = ptx_has_modifier(insn, "row");
    if (!stores && !ptx_has_modifier(insn, "load"))
        return true;
    uint32_t rows, columns;
    if (!tile_shape(insn, &rows, &columns))
        return false;
    const uint32_t length = by_rows ? columns : rows;
    Tile tile = {.lines = by_rows ? rows : columns, .element_bits = ptx_type_bits(insn->types[0])};
    tile.stride =
        insn->operand_count > 2 ? insn->operands[2] : (PtxOperand){.kind = PTX_OPERAND_INTEGER, .value = length};
    const uint32_t line_bytes = length * tile.element_bits / 8, size = MIN_OF(line_bytes, CHUNK_BYTES);
    const uint32_t chunks = size ? tile.lines * line_bytes / size : 0;
    if (!chunks || chunks > MAX_REQUESTS * WARP_LANES)
        return false;
    for (; tile.first_chunk < chunks; tile.first_chunk += WARP_LANES) {
        Request *request = add_request(requests, insn, size);
        request->reads = !stores;
        request->writes = stores;
        request->lane_limit = MIN_OF(chunks - tile.first_chunk, WARP_LANES);
        request->tile = tile;
    }
    return true;
}

static bool add_requests(Requests *requests, const PtxInsn *insn)
{
    switch (insn->op) {
    case PTX_OP_LD:
    case PTX_OP_LDU:
    case PTX_OP_ST:
    case PTX_OP_ATOM:
    case PTX_OP_RED: return add_plain(requests, insn);
    case PTX_OP_LDMATRIX:
    case PTX_OP_STMATRIX: return add_matrices(requests, insn);
    case PTX_OP_CP: return add_copy(requests, insn);
    case PTX_OP_WMMA: return add_tile(requests, insn);
    case PTX_OP_UNKNOWN:
    case PTX_OP_MAPA:
    case PTX_OP_MULTIMEM:
    case PTX_OP_TENSORMAP: return false;
    default: return true;
    }
}

bool requests_of(const PtxInsn *insn, Requests *requests)
{
    requests->count = 0;
    if (!add_requests(requests, insn))
        return false;
    for (const Request *request = requests->items; request < requests->items + requests->count; request++)
        if (!request->address || !request->size || request->size > SECTOR_BYTES)
            return false;
    return true;
}
