/* Calls each function of the tuned library, at sizes from a single block to several waves. */
#include <lanewise/kernels.h>

enum { WORDS = 1 << 22 };

static int run_all(float *a, float *b, float *c)
{
    static const int products[][3] = {{32, 32, 32},   {128, 128, 128}, {256, 256, 256}, {768, 768, 64},
                                      {1024, 1, 512}, {1024, 8, 256},  {16, 16, 4096},  {100, 300, 77}};
    static const int lengths[] = {1000, 100000, WORDS}, sides[] = {100, 700};
    int status = 0;
    for (unsigned i = 0; i < sizeof products / sizeof *products; i++) {
        const int m = products[i][0], n = products[i][1], k = products[i][2];
        status |= lw_sgemm(0, 'N', 'N', m, n, k, 1, a, m, b, k, 0, c, m);
        status |= lw_sgemm(0, 'T', 'T', m, n, k, 1, a, k, b, n, 1, c, m);
    }
    for (unsigned i = 0; i < sizeof lengths / sizeof *lengths; i++)
        status |= lw_scopy(0, lengths[i], a, b) | lw_saxpy(0, lengths[i], 2, a, b) | lw_ssum(0, lengths[i], a, c);
    for (unsigned i = 0; i < sizeof sides / sizeof *sides; i++) {
        const int side = sides[i];
        const float step = 3.0f / (float)side;
        status |= lw_stranspose(0, side, side, a, side, b, side);
        status |= lw_sdiffuse(0, side, side, 8, 0.1f, a, b, side);
        status |= lw_sjulia(0, side, side, -1.5f, -1.5f, step, step, -0.8f, 0.156f, 256, (int *)c, side);
    }
    return status;
}

int main(void)
{
    float *arrays[3];
    for (int i = 0; i < 3; i++)
        if (cudaMalloc((void **)&arrays[i], WORDS * sizeof(float)) || cudaMemset(arrays[i], 0, WORDS * sizeof(float)))
            return 1;
    return run_all(arrays[0], arrays[1], arrays[2]) || cudaDeviceSynchronize();
}
