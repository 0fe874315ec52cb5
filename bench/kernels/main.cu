/* Times the kernel library against its peers and prints a Markdown table. Arguments pick sections; none picks all. */
#include "measure.h"

#include <stdio.h>
#include <string.h>

static const struct Section {
    const char *name;
    void (*run)(const Bench &);
} SECTIONS[] = {{"square", bench_square},     {"skewed", bench_skewed},       {"shapes", bench_shapes},
                {"memory", bench_memory},     {"diffusion", bench_diffusion}, {"julia", bench_julia},
                {"pipeline", bench_pipeline}, {"random", bench_random}};

static const Section *find_section(const char *name)
{
    for (const Section &section : SECTIONS)
        if (strcmp(section.name, name) == 0)
            return &section;
    return nullptr;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (find_section(argv[i]))
            continue;
        fprintf(stderr, "There is no section '%s'. Choose from:", argv[i]);
        for (const Section &section : SECTIONS)
            fprintf(stderr, " %s", section.name);
        fprintf(stderr, "\n");
        return 2;
    }
    int devices;
    if (const cudaError_t status = cudaGetDeviceCount(&devices)) {
        fprintf(stderr, "This benchmark needs a GPU: %s\n", cudaGetErrorString(status));
        return 1;
    }
    const Bench bench = start_bench();
    for (int i = 1; i < argc; i++)
        find_section(argv[i])->run(bench);
    if (argc == 1)
        for (const Section &section : SECTIONS)
            section.run(bench);
}
