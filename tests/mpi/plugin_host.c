/* Runs a library's `run`, with none of what it needs in the global scope. */
#include <dlfcn.h>

int main(int argc, char **argv)
{
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : 0;
    int (*run)(void) = library ? dlsym(library, "run") : 0;
    return run ? run() : 2;
}
