/* Prints what NVRTC would be given. */
#include <stdio.h>

int nvrtcCreateProgram(void *program, const char *source, const char *name, int header_count,
                       const char *const *headers, const char *const *header_names)
{
    (void)program, (void)header_count, (void)headers, (void)header_names;
    printf("name: %s\n%s\n", name, source);
    return 0;
}

int nvrtcCompileProgram(void *program, int count, const char *const *options)
{
    (void)program;
    printf("options:");
    for (int i = 0; i < count; i++)
        printf(" %s", options[i]);
    printf("\n");
    return 0;
}
