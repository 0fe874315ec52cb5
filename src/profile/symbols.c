#include "profile/symbols.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "ptx/sections.h"

struct SymbolFile {
    Elf elf;
};

SymbolFile *symbol_file_open(int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    const void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return NULL;
    SymbolFile *file = alloc_zeroed(1, sizeof *file);
    if (elf_open(&file->elf, bytes, (size_t)status.st_size))
        return file;
    symbol_file_close(file);
    return NULL;
}

void symbol_file_close(SymbolFile *file)
{
    munmap((void *)file->elf.bytes, file->elf.size);
    free(file);
}

bool symbol_file_has_lines(const SymbolFile *file)
{
    return elf_section_named(&file->elf, ".debug_line").size != 0;
}

const char *symbol_file_function(const SymbolFile *file, uint64_t address, Arena *arena)
{
    const Elf *elf = &file->elf;
    Section symbols = elf_section_typed(elf, SHT_SYMTAB);
    if (!symbols.size)
        symbols = elf_section_typed(elf, SHT_DYNSYM);
    const Section names = elf_section(elf, symbols.header.sh_link);
    Elf64_Sym symbol;
    for (size_t i = 0; elf_entry(&symbols, i, &symbol, sizeof symbol); i++) {
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && address - symbol.st_value < symbol.st_size) {
            const char *name = elf_string(&names, symbol.st_name);
            return arena_string(arena, name, strcspn(name, "."));
        }
    }
    return NULL;
}
