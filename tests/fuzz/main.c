/* libFuzzer's entry. See run.sh. */
#include <stdlib.h>

#include "fuzz/targets.h"

static const FuzzTarget *target;

int LLVMFuzzerInitialize(const int *argc, char **const *argv)
{
    (void)argc, (void)argv;
    const char *name = getenv("FUZZ_TARGET"), *seed = getenv("FUZZ_SEED");
    target = name ? fuzz_target_for(name) : NULL;
    if (!target)
        abort();
    if (seed && target->sample) {
        Text sample = target->sample();
        fuzz_write(seed, sample.bytes, sample.length);
        text_free(&sample);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    target->run(bytes, size);
    return 0;
}
