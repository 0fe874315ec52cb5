#include "ptx/elf.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ptx/sections.h"

static void read_dynamic(Binary *binary, const Elf *elf)
{
    const Section dynamic = elf_section_typed(elf, SHT_DYNAMIC), names = elf_section(elf, dynamic.header.sh_link);
    Elf64_Dyn entry;
    for (size_t i = 0; elf_entry(&dynamic, i, &entry, sizeof entry) && entry.d_tag != DT_NULL; i++) {
        const char *name = elf_string(&names, entry.d_un.d_val);
        if (entry.d_tag == DT_NEEDED) {
            VEC_PUSH(binary->needed, name);
            binary->needs_cuda |= string_starts_with(name, "libcudart") || string_starts_with(name, "libcuda.so");
        } else if (entry.d_tag == DT_RUNPATH || (entry.d_tag == DT_RPATH && !binary->run_path)) {
            binary->run_path = name;
        }
    }
    binary->is_dynamic = binary->needed.count || !elf->section_count;
}

static bool defines(const Elf *elf, uint32_t table_type, const char *name)
{
    const Section symbols = elf_section_typed(elf, table_type), names = elf_section(elf, symbols.header.sh_link);
    Elf64_Sym symbol;
    for (size_t i = 0; elf_entry(&symbols, i, &symbol, sizeof symbol); i++)
        if (symbol.st_shndx && strcmp(elf_string(&names, symbol.st_name), name) == 0)
            return true;
    return false;
}

static bool mentions(const Section *section, const char *text)
{
    return section->bytes && memmem(section->bytes, section->size, text, strlen(text));
}

/* Without symbols, the runtime shows in its strings: it names its own errors, and looks up the driver's tables. */
static void find_runtime(Binary *binary, const Elf *elf)
{
    static const char entry[] = "__cudaRegisterFatBinary";
    const Section constants = elf_section_named(elf, ".rodata");
    const bool has_symbols = defines(elf, SHT_SYMTAB, entry) || defines(elf, SHT_DYNSYM, entry);
    binary->runtime_is_stripped =
        !has_symbols && mentions(&constants, "cudaErrorCudartUnloading") && mentions(&constants, "cuGetExportTable");
    binary->has_static_runtime = has_symbols || binary->runtime_is_stripped;
    binary->has_static_tsan = defines(elf, SHT_SYMTAB, "__tsan_init") || defines(elf, SHT_DYNSYM, "__tsan_init");
}

static bool has_ptx(const Images *images)
{
    for (size_t i = 0; i < images->count; i++)
        if (images->items[i].kind == IMAGE_PTX)
            return true;
    return false;
}

/* The fatbins of relocatable source files go with the one that the device linker made of them, which has no PTX. */
static Images *linked_module(Binary *binary)
{
    for (size_t i = 0; i < binary->modules.count; i++)
        if (!has_ptx(&binary->modules.items[i]))
            return &binary->modules.items[i];
    VEC_PUSH(binary->modules, (Images){0});
    return &binary->modules.items[binary->modules.count - 1];
}

/* A section holds fatbins one after another, with zeros between. */
static bool read_fatbins(Binary *binary, const Section *section, bool are_units, Error *error)
{
    Images *images = are_units && section->size ? linked_module(binary) : NULL;
    uint32_t unit = 0;
    for (size_t at = 0; at < section->size;) {
        if (!section->bytes[at]) {
            at++;
            continue;
        }
        const size_t size = fatbin_size(section->bytes + at, section->size - at);
        if (!size)
            return error_set(error, "the fatbin at byte %zu of section %s is damaged; build the program again", at,
                             section->name);
        if (!are_units) {
            VEC_PUSH(binary->modules, (Images){0});
            images = &binary->modules.items[binary->modules.count - 1];
        }
        size_t first = images->count;
        if (!fatbin_list(section->bytes + at, size, images, error))
            return false;
        for (unit += are_units; first < images->count; first++)
            images->items[first].unit = unit;
        at += size;
    }
    return true;
}

bool binary_read(Binary *binary, const void *bytes, size_t size, Error *error)
{
    *binary = (Binary){0};
    Elf elf;
    const bool is_elf = elf_open(&elf, bytes, size);
    if (!is_elf && elf_has_magic(bytes, size))
        return error_set(error, "this ELF file is damaged, cut short or not for a 64-bit machine");
    if (!is_elf || elf.header.e_machine == EM_CUDA) {
        VEC_PUSH(binary->modules, (Images){0});
        return fatbin_list(bytes, size, &binary->modules.items[0], error);
    }
    binary->is_host = true;
    read_dynamic(binary, &elf);
    find_runtime(binary, &elf);
    const Section whole = elf_section_named(&elf, ".nv_fatbin"), units = elf_section_named(&elf, "__nv_relfatbin");
    return read_fatbins(binary, &whole, false, error) && read_fatbins(binary, &units, true, error);
}

bool binary_open(Binary *binary, const char *path, Error *error)
{
    *binary = (Binary){0};
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return error_set(error, "cannot open %s: %s", path, strerror(errno));
    struct stat status;
    const bool is_file = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    const size_t size = is_file ? (size_t)status.st_size : 0;
    void *mapping = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : MAP_FAILED;
    const char *cause = !is_file ? "it is not a regular file" : !size ? "it is empty" : strerror(errno);
    close(descriptor);
    if (mapping == MAP_FAILED)
        return error_set(error, "cannot read %s: %s", path, cause);
    const bool ok = binary_read(binary, mapping, size, error);
    binary->mapping = mapping;
    binary->mapping_size = size;
    return ok || error_prefix(error, "%s", path);
}

void binary_close(Binary *binary)
{
    VEC_EACH (images, binary->modules)
        VEC_FREE(*images);
    VEC_FREE(binary->modules);
    VEC_FREE(binary->needed);
    if (binary->mapping)
        munmap(binary->mapping, binary->mapping_size);
    *binary = (Binary){0};
}
