// In each step rank r launches r + 1 kernels, and then waits for the others. The argument names a twist.
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { STEPS = 4, BLOCKS = 2048 };

__global__ void relax(float *cells)
{
    float value = cells[threadIdx.x];
    for (int i = 0; i < 200; i++)
        value = value * 0.5f + 1;
    cells[threadIdx.x] = value;
}

static int pass_round(int rank, int ranks)
{
    int got = -1, done = 0;
    MPI_Request request;
    MPI_Irecv(&got, 1, MPI_INT, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, &request);
    MPI_Send(&rank, 1, MPI_INT, (rank + 1) % ranks, 0, MPI_COMM_WORLD);
    while (!done)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(&got, 1, MPI_INT, (rank + ranks - 1) % ranks, 1, (rank + 1) % ranks, 1, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    return got;
}

int main(int argc, char **argv)
{
    const char *twist = argc > 1 ? argv[1] : "";
    int rank, ranks, sum = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const bool works = rank > 0 || strcmp(twist, "master") != 0;
    float *cells = NULL;
    if (works)
        cudaMalloc(&cells, 256 * sizeof *cells);
    for (int step = 0; step < STEPS; step++) {
        for (int i = 0; works && i <= rank; i++)
            relax<<<BLOCKS, 256>>>(cells);
        if (works)
            cudaDeviceSynchronize();
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    if (pass_round(rank, ranks) != rank)
        return 1;
    MPI_Barrier(MPI_COMM_SELF);
    if (rank == 0)
        printf("sum %d\n", sum);
    if (strcmp(twist, "endless") == 0) {
        MPI_Barrier(MPI_COMM_WORLD);
        fclose(fopen("started", "w"));
        for (;;)
            pause();
    }
    return MPI_Finalize();
}
