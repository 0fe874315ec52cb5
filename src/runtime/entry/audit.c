/* The LD_AUDIT library. It finds each copy of NVIDIA's CUDA runtime that the program loads, static or shared, and
 * overwrites the start of each public function with a jump to ours, before any of that object's code has run.
 * It lives in the loader's own namespace, so it uses the C library alone. */
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/settings.h"
#include "runtime/entry/entries.h"

typedef struct Name {
    const char *name;
    uint32_t version;
} Name;

static const Name names[RUNTIME_ENTRY_COUNT] = {
#define ENTRY(name, version, needs, per_thread, function) {#name, version},
#include "runtime/entry/runtime.def"
#undef ENTRY
};

/* The symbols of a loaded object, read from its file: the full table is not in memory. */
typedef struct Symbols {
    void *file;
    size_t file_size;
    const Elf64_Sym *symbols;
    size_t count;
    const char *strings;
    size_t strings_size;
} Symbols;

/* Addresses in the runtime library, which is in the program's namespace. */
static uintptr_t doors;
static bool started; /* the objects that the program starts with are all loaded */

static const char *path_of(const struct link_map *object)
{
    return object->l_name[0] ? object->l_name : "/proc/self/exe";
}

static _Noreturn void fail(const struct link_map *object, const char *cause, const char *way_out)
{
    char *path = realpath(path_of(object), NULL);
    fprintf(stderr, "lanewise: cannot take over the CUDA runtime in %s: %s. %s.\n", path ? path : path_of(object),
            cause, way_out);
    _exit(EXIT_OWN_FAILURE);
}

static bool within(const Symbols *table, uint64_t offset, uint64_t size)
{
    return offset <= table->file_size && size <= table->file_size - offset;
}

static bool use_section(Symbols *table, uint32_t type)
{
    const char *file = table->file;
    const Elf64_Ehdr *header = table->file;
    if (!within(table, 0, sizeof *header) || !within(table, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return false;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(file + header->e_shoff);
    for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
        if (section->sh_type != type || section->sh_link >= header->e_shnum)
            continue;
        const Elf64_Shdr *strings = &sections[section->sh_link];
        if (!within(table, section->sh_offset, section->sh_size) ||
            !within(table, strings->sh_offset, strings->sh_size) || !strings->sh_size ||
            file[strings->sh_offset + strings->sh_size - 1] != '\0')
            return false;
        table->symbols = (const Elf64_Sym *)(file + section->sh_offset);
        table->count = section->sh_size / sizeof(Elf64_Sym);
        table->strings = file + strings->sh_offset;
        table->strings_size = strings->sh_size;
        return true;
    }
    return false;
}

/* Gives an empty table for an object that has no file or no symbols. */
static Symbols symbols_open(const struct link_map *object)
{
    Symbols table = {.file = MAP_FAILED};
    const int descriptor = open(path_of(object), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return table;
    struct stat status;
    if (fstat(descriptor, &status) == 0) {
        table.file_size = (size_t)status.st_size;
        table.file = mmap(NULL, table.file_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    }
    close(descriptor);
    if (table.file != MAP_FAILED && !use_section(&table, SHT_SYMTAB))
        use_section(&table, SHT_DYNSYM);
    return table;
}

static void symbols_close(const Symbols *table)
{
    if (table->file != MAP_FAILED)
        munmap(table->file, table->file_size);
}

static const char *name_of(const Symbols *table, const Elf64_Sym *symbol)
{
    return symbol->st_name < table->strings_size ? table->strings + symbol->st_name : "";
}

static const Elf64_Sym *find(const Symbols *table, const char *name)
{
    if (!table->count || !memmem(table->strings, table->strings_size, name, strlen(name) + 1))
        return NULL;
    for (const Elf64_Sym *symbol = table->symbols; symbol < table->symbols + table->count; symbol++)
        if (strcmp(name_of(table, symbol), name) == 0)
            return symbol;
    return NULL;
}

static bool defines(const Symbols *table, const char *name)
{
    const Elf64_Sym *symbol = find(table, name);
    return symbol && symbol->st_shndx != SHN_UNDEF;
}

/* RUNTIME_ENTRY_COUNT for a symbol that is not a public function. */
static uint32_t entry_of(const Symbols *table, const Elf64_Sym *symbol, uint32_t version)
{
    const char *name = name_of(table, symbol);
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
        (strncmp(name, "cuda", 4) != 0 && strncmp(name, "__cuda", 6) != 0))
        return RUNTIME_ENTRY_COUNT;
    uint32_t entry = 0;
    while (entry < RUNTIME_ENTRY_COUNT &&
           ((names[entry].version && names[entry].version != version) || strcmp(names[entry].name, name) != 0))
        entry++;
    return entry;
}

enum { JUMP_BYTES = 12, FUNCTION_ALIGNMENT = 16 };

/* Jumps through the table, which the loader may not have filled yet. */
static void write_jump(const struct link_map *object, uint8_t *code, uintptr_t door)
{
#ifdef __x86_64__
    (void)object;
    uint8_t jump[JUMP_BYTES] = {0x48, 0xb8, [10] = 0xff, 0x20}; /* movabs $door, %rax; jmp *(%rax) */
    memcpy(jump + 2, &door, sizeof door);
    memcpy(code, jump, sizeof jump);
#else
    (void)code, (void)door;
    fail(object, "a static runtime can be redirected on x86-64 only", "Link with -cudart shared");
#endif
}

static void protect(const struct link_map *object, uintptr_t begin, uintptr_t end, int protection)
{
    begin &= ~((uintptr_t)getpagesize() - 1);
    if (mprotect((void *)begin, end - begin, protection) != 0)
        fail(object, strerror(errno), "Link with -cudart shared");
}

static void redirect_functions(const struct link_map *object, const Symbols *table)
{
    const uint32_t version = defines(table, "cudaSetDoubleForHost") ? 12 : 13; /* 13 dropped it */
    uintptr_t places[RUNTIME_ENTRY_COUNT] = {0}, begin = UINTPTR_MAX, end = 0;
    for (const Elf64_Sym *symbol = table->symbols; symbol < table->symbols + table->count; symbol++) {
        const uint32_t entry = entry_of(table, symbol, version);
        /* NVIDIA's functions are aligned, so padding follows a short one. Others are the program's namesakes. */
        if (entry == RUNTIME_ENTRY_COUNT || symbol->st_value % FUNCTION_ALIGNMENT)
            continue;
        places[entry] = object->l_addr + symbol->st_value;
        begin = places[entry] < begin ? places[entry] : begin;
        end = places[entry] + JUMP_BYTES > end ? places[entry] + JUMP_BYTES : end;
    }
    if (!end)
        return;
    protect(object, begin, end, PROT_READ | PROT_WRITE);
    for (uint32_t entry = 0; entry < RUNTIME_ENTRY_COUNT; entry++)
        if (places[entry])
            write_jump(object, (uint8_t *)places[entry], doors + entry * sizeof(Door *));
    protect(object, begin, end, PROT_READ | PROT_EXEC);
}

/* A stripped static runtime is left alone. It is named if it ever calls our driver library. */
static void redirect(const struct link_map *object)
{
    const Symbols table = symbols_open(object);
    const bool ours = find(&table, "lanewise_call");
    if (!ours && defines(&table, "__cudaRegisterFatBinary")) {
        if (!doors)
            fail(object, "liblanewise_runtime.so is no longer in LD_PRELOAD",
                 "Add to that variable, and do not replace it");
        redirect_functions(object, &table);
    }
    symbols_close(&table);
}

static uintptr_t address_of(const struct link_map *object, const Symbols *table, const char *name)
{
    return defines(table, name) ? object->l_addr + find(table, name)->st_value : 0;
}

static void find_runtime_library(const struct link_map *object)
{
    if (!strstr(object->l_name, "lanewise_runtime"))
        return;
    const Symbols table = symbols_open(object);
    doors = address_of(object, &table, "lanewise_doors");
    symbols_close(&table);
}

// NOLINTBEGIN(readability-non-const-parameter,readability-inconsistent-*): these have the loader's types
EXPORTED unsigned la_version(unsigned version)
{
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

EXPORTED unsigned la_objopen(struct link_map *object, Lmid_t space, uintptr_t *cookie)
{
    (void)space, (void)cookie;
    if (started)
        redirect(object);
    else
        find_runtime_library(object);
    return 0;
}

EXPORTED void la_activity(uintptr_t *cookie, unsigned flag)
{
    const struct link_map *first = (const struct link_map *)*cookie; /* a cookie starts as its object's address */
    if (started || flag != LA_ACT_CONSISTENT || first->l_name[0])
        return;
    started = true;
    for (const struct link_map *object = first; object; object = object->l_next)
        redirect(object);
}
// NOLINTEND(readability-non-const-parameter,readability-inconsistent-*)
