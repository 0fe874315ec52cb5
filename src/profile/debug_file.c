#include "profile/debug_file.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "profile/addr2line.h"
#include "profile/symbols.h"

enum { DEEPEST_NESTING = 200 };

#define LIBDW_CALLS(CALL) \
    CALL(addrdie)         \
    CALL(attr_integrate)  \
    CALL(begin)           \
    CALL(child)           \
    CALL(diename)         \
    CALL(end)             \
    CALL(filesrc)         \
    CALL(formstring)      \
    CALL(formudata)       \
    CALL(getsrc_die)      \
    CALL(getsrcfiles)     \
    CALL(haspc)           \
    CALL(lineno)          \
    CALL(linesrc)         \
    CALL(nextcu)          \
    CALL(offdie)          \
    CALL(siblingof)       \
    CALL(tag)

static struct {
#define CALL(name) __typeof__(&dwarf_##name) name; // NOLINT(bugprone-macro-parentheses): a declarator
    LIBDW_CALLS(CALL)
#undef CALL
} dw;

struct DebugFile {
    int descriptor;
    SymbolFile *symbols;
    Dwarf *dwarf; /* at most one of these two */
    Addr2line *tool;
};

static bool load_libdw(void)
{
    void *library = dlopen("libdw.so.1", RTLD_LAZY);
#define CALL(name) &&(dw.name = dlsym(library, "dwarf_" #name)) // NOLINT(bugprone-macro-parentheses): a term
    return library LIBDW_CALLS(CALL);
#undef CALL
}

DebugFile *debug_file_open(const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return NULL;
    SymbolFile *symbols = symbol_file_open(descriptor);
    if (!symbols) {
        close(descriptor);
        return NULL;
    }
    DebugFile *file = alloc_zeroed(1, sizeof *file);
    *file = (DebugFile){.descriptor = descriptor, .symbols = symbols};
    if (debug_file_has_lines(file) && load_libdw())
        file->dwarf = dw.begin(descriptor, DWARF_C_READ);
    if (debug_file_has_lines(file) && !file->dwarf)
        file->tool = addr2line_start(path);
    return file;
}

void debug_file_close(DebugFile *file)
{
    if (file->dwarf)
        dw.end(file->dwarf);
    if (file->tool)
        addr2line_stop(file->tool);
    symbol_file_close(file->symbols);
    close(file->descriptor);
    free(file);
}

bool debug_file_has_lines(const DebugFile *file)
{
    return symbol_file_has_lines(file->symbols);
}

bool debug_file_lacks_reader(const DebugFile *file)
{
    return debug_file_has_lines(file) && !file->dwarf && !file->tool;
}

static const char *keep(Arena *arena, const char *text)
{
    return text ? arena_string(arena, text, strlen(text)) : NULL;
}

/* clang writes no index of addresses, which dwarf_addrdie needs. */
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit)
{
    if (dw.addrdie(dwarf, address, unit))
        return true;
    size_t header_size;
    for (Dwarf_Off at = 0, next; dw.nextcu(dwarf, at, &next, &header_size, NULL, NULL, NULL) == 0; at = next)
        if (dw.offdie(dwarf, at + header_size, unit) && dw.haspc(unit, address) == 1)
            return true;
    return false;
}

typedef VEC(Dwarf_Die) Dies;

/* Adds the inlined calls that hold the address, innermost first. Returns whether anything under `parent` holds it.
 * A lambda lies under a function that does not hold its code, so no branch can be left out. */
static bool find_inlined(Dwarf_Die *parent, uint64_t address, unsigned depth, Dies *calls)
{
    Dwarf_Die die;
    if (depth == DEEPEST_NESTING || dw.child(parent, &die) != 0)
        return false;
    do {
        const int tag = dw.tag(&die);
        const bool holds =
            (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) && dw.haspc(&die, address) == 1;
        if (find_inlined(&die, address, depth + 1, calls) || holds) {
            if (holds && tag == DW_TAG_inlined_subroutine)
                VEC_PUSH(*calls, die);
            return true;
        }
    } while (dw.siblingof(&die, &die) == 0);
    return false;
}

static const char *text_of(Dwarf_Die *die, unsigned attribute)
{
    return dw.formstring(dw.attr_integrate(die, attribute, &(Dwarf_Attribute){0}));
}

static uint32_t number_of(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Word number = 0;
    dw.formudata(dw.attr_integrate(die, attribute, &(Dwarf_Attribute){0}), &number);
    return (uint32_t)number;
}

static const char *whole_path(Dwarf_Die *unit, const char *path, Arena *arena)
{
    const char *folder = text_of(unit, DW_AT_comp_dir);
    if (!path || *path == '/' || !folder)
        return keep(arena, path);
    char *joined = string_printf("%s/%s", folder, path);
    const char *kept = keep(arena, joined);
    free(joined);
    return kept;
}

/* The last one has no symbol yet. */
static Scopes dwarf_scopes(const DebugFile *file, uint64_t address, Arena *arena)
{
    Scopes scopes = {0};
    Scope scope = {0};
    Dwarf_Die unit;
    Dwarf_Files *files;
    Dwarf_Line *row = file->dwarf && find_unit(file->dwarf, address, &unit) ? dw.getsrc_die(&unit, address) : NULL;
    int line;
    if (row && dw.lineno(row, &line) == 0 && dw.getsrcfiles(&unit, &files, &(size_t){0}) == 0) {
        scope = (Scope){.path = whole_path(&unit, dw.linesrc(row, NULL, NULL), arena), .line = (uint32_t)line};
        Dies calls = {0};
        find_inlined(&unit, address, 0, &calls);
        VEC_EACH (call, calls) {
            const char *mangled = text_of(call, DW_AT_linkage_name);
            scope.symbol = keep(arena, mangled ? mangled : dw.diename(call));
            VEC_PUSH(scopes, scope);
            scope.path = whole_path(&unit, dw.filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL), arena);
            scope.line = number_of(call, DW_AT_call_line);
        }
        VEC_FREE(calls);
    }
    VEC_PUSH(scopes, scope);
    return scopes;
}

Scopes debug_file_scopes(const DebugFile *file, uint64_t address, Arena *arena)
{
    Scopes scopes = file->tool ? addr2line_scopes(file->tool, address, arena) : (Scopes){0};
    if (!scopes.count)
        scopes = dwarf_scopes(file, address, arena);
    const char *holder = symbol_file_function(file->symbols, address, arena);
    /* For an inlined function that has no mangled name, addr2line gives that of the function that holds it. */
    if (file->tool && holder && scopes.items[0].symbol && strcmp(scopes.items[0].symbol, holder) == 0)
        scopes.items[0].symbol = NULL;
    scopes.items[scopes.count - 1].symbol = holder;
    return scopes;
}
