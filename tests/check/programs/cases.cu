// One translation unit, since nvcc's start-up costs more than these files do.
#include "cases.h"

#include <map>
#include <string>

static std::map<std::string, void (*)()> &cases()
{
    static std::map<std::string, void (*)()> all;
    return all;
}

int add_case(const char *name, void (*run)())
{
    cases()[name] = run;
    return 0;
}

#include "copies.cuh"
#include "hand_overs.cuh"
#include "host.cuh"
#include "init.cuh"
#include "loads.cuh"
#include "memory.cuh"
#include "races.cuh"
#include "sync.cuh"

int main(int argc, char **argv)
{
    if (argc < 2) {
        for (const auto &each : cases())
            puts(each.first.c_str());
        return 0;
    }
    waits_for_gpu = argc > 2;
    cases().at(argv[1])();
    if (waits_for_gpu)
        cudaDeviceSynchronize();
}
