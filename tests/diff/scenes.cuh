// The host's side of both versions of the program: `app SCENE [NUMBER]` runs one scene.
#include <cstdio>
#include <cstdlib>
#include <cstring>

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    const int number = argc > 2 ? atoi(argv[2]) : 1;
    const int count = SIDE * SIDE;
    float *a, *b, *c;
    int *next;
    cudaMalloc(&a, count * sizeof *a);
    cudaMalloc(&b, count * sizeof *b);
    cudaMalloc(&c, count * sizeof *c);
    cudaMalloc(&next, sizeof *next);
    const dim3 tiles(SIDE / TILE, SIDE / TILE), tile(TILE, TILE);

    if (!strcmp(scene, "transpose")) {
        transpose<<<tiles, tile>>>(a, b);
    } else if (!strcmp(scene, "gather")) {
        gather<<<tiles, tile>>>(a, b);
    } else if (!strcmp(scene, "multiply")) {
        multiply<<<dim3(8, 8), tile>>>(a, b, c, 8 * TILE);
    } else if (!strcmp(scene, "lambdas")) {
        lambdas(a, count);
    } else if (!strcmp(scene, "launches")) {
        for (int i = 0; i < number; i++)
            scale<<<count / 256, 256>>>(a);
    } else if (!strcmp(scene, "waits")) {
        for (int i = 0; i < 20; i++) {
            scale<<<count / 256, 256>>>(a);
            if (number)
                cudaDeviceSynchronize();
        }
    } else if (!strcmp(scene, "copies")) {
        float *host = (float *)calloc(count, sizeof *host);
        for (int i = 0; i < number; i++)
            cudaMemcpy(a, host, count * sizeof *a, cudaMemcpyHostToDevice);
        scale<<<count / 256, 256>>>(a);
        free(host);
    } else if (!strcmp(scene, "queue")) {
        cudaMemset(next, 0, sizeof *next);
        drain<<<8, 32>>>(a, next, number);
    } else if (!strcmp(scene, "--block")) {
        scale<<<count / number, number>>>(a);
        (number == 32 ? fill<32> : number == 128 ? fill<128> : fill<1024>)<<<count / number, number>>>(b);
    } else if (!strcmp(scene, "crash")) {
        scale<<<count / 256, 256>>>(number ? nullptr : a);
    }
    return cudaDeviceSynchronize() != cudaSuccess;
}
