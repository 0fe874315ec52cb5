/* Finds NVRTC as Python's clients do: client LIBRARY SOURCE NAME [OPTION...] */
#include <dlfcn.h>
#include <stddef.h>

typedef int Create(void *, const char *, const char *, int, const char *const *, const char *const *);
typedef int Compile(void *, int, char **);

int main(int argc, char **argv)
{
    void *library = dlopen(argv[1], RTLD_NOW);
    return !library || ((Create *)dlsym(library, "nvrtcCreateProgram"))(NULL, argv[2], argv[3], 0, NULL, NULL) ||
           ((Compile *)dlsym(library, "nvrtcCompileProgram"))(NULL, argc - 4, argv + 4);
}
