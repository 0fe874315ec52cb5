/* Kernels that each isolate one mechanism of the time model. Usage: mechanisms [GROUP [ROUNDS]].
 * Prints a line per case, in order of launch. Kernels named prepare_* only set the caches up. */
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <map>
#include <tuple>
#include <vector>

#include "cases.h"

static float4 *filler;
static std::map<std::tuple<const void *, unsigned, unsigned, unsigned, unsigned>, unsigned> repeats;
static bool is_first_round = true;

static auto &groups()
{
    static std::vector<std::pair<const char *, void (*)(Buffers)>> all;
    return all;
}

Group::Group(const char *name, void (*cases)(Buffers))
{
    groups().push_back({name, cases});
}

__global__ void prepare_read(float4 *data, size_t count)
{
    if (thread_index() < count && data[thread_index()].x == -1)
        data[0].y = 0;
}

__global__ void prepare_fill(float4 *data)
{
    const float value = 1 + (thread_index() & 1023) / 4096.f;
    data[thread_index()] = make_float4(value, value, value, value);
}

void warm(const void *data, size_t bytes)
{
    prepare_read<<<(bytes / 16 + 255) / 256, 256>>>((float4 *)data, bytes / 16);
}

void cool()
{
    warm(filler, BUFFER_BYTES);
}

std::string label(const char *format, ...)
{
    char text[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return text;
}

unsigned announce(const std::string &name, const void *kernel, Shape shape)
{
    if (is_first_round)
        puts(name.c_str());
    if (shape.shared_bytes > 40 * KIB)
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shape.shared_bytes + KIB);
    return shape.shared_bytes + repeats[{kernel, shape.grid.x, shape.grid.y, shape.block.x, shape.shared_bytes}]++;
}

int main(int argc, char **argv)
{
    const char *wanted = argc > 1 ? argv[1] : "all";
    Buffers buffers;
    for (float **buffer : {&buffers.a, &buffers.b, &buffers.out, (float **)&filler}) {
        cudaMalloc(buffer, BUFFER_BYTES);
        prepare_fill<<<BUFFER_BYTES / 16 / 256, 256>>>((float4 *)*buffer);
    }
    for (int rounds = argc > 2 ? atoi(argv[2]) : 1; rounds > 0; rounds--, is_first_round = false) {
        repeats.clear();
        for (const auto &[name, cases] : groups())
            if (!strcmp(wanted, "all") || !strcmp(wanted, name))
                cases(buffers);
    }
    cudaDeviceSynchronize();
    const cudaError_t error = cudaGetLastError();
    if (error)
        fprintf(stderr, "mechanisms: %s\n", cudaGetErrorString(error));
    return error || repeats.empty();
}
