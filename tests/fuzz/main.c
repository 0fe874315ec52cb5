/* libFuzzer's entry. See run.sh. */
#include <stdlib.h>

#include "fuzz/targets.h"

static const FuzzTarget *target;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    const char *name = getenv("FUZZ_TARGET"), *seed = getenv("FUZZ_SAMPLE_LOG");
    target = name ? fuzz_target_for(name) : NULL;
    if (!target)
        abort();
    if (seed) {
        Text log = fuzz_sample_log();
        fuzz_write(seed, log.bytes, log.length);
        text_free(&log);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    target->run(bytes, size);
    return 0;
}
