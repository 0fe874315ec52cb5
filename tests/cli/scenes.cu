// Launches `fill` twice, then does what its argument names.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

__global__ void fill(int *out)
{
    out[threadIdx.x * 32] = threadIdx.x;
}

__global__ void endless(volatile int *started)
{
    for (unsigned long long i = 1; i; i++)
        *started = 1;
}

__global__ void unsupported(void *out)
{
    asm volatile("multimem.st.relaxed.sys.global.b32 [%0], %1;" ::"l"(out), "r"(1));
}

static void announce_start(void)
{
    FILE *file = fopen("starting", "w");
    fprintf(file, "%d", (int)getpid());
    fclose(file);
    rename("starting", "started");
}

static void launch_endless(void)
{
    volatile int *started;
    cudaMallocHost((void **)&started, sizeof *started);
    *started = 0;
    endless<<<1, 32>>>(started);
    // The engine catches signals only once a launch has run for a moment.
    struct sigaction action;
    while (!*started || (sigaction(SIGTERM, NULL, &action) == 0 && action.sa_handler == SIG_DFL))
        usleep(1000);
    announce_start();
}

static void launch_steadily(int *out)
{
    FILE *progress = fopen("progress", "w");
    for (announce_start(); cudaDeviceSynchronize() == cudaSuccess; fflush(progress)) {
        fill<<<1, 32>>>(out);
        cudaDeviceSynchronize();
        fputc('.', progress);
    }
}

static void outlast_sigterm(void)
{
    signal(SIGTERM, SIG_IGN);
    for (announce_start();;)
        pause();
}

// After its own launches, a child that is forked can only exec, and then the program replaces itself.
static void start_successors(char *program)
{
    if (fork() == 0)
        execl(program, program, NULL);
    wait(NULL);
    execl(program, program, NULL);
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    if (strcmp(scene, "family") == 0 && fork() == 0)
        scene = "";
    int *out, last = 0;
    if (cudaMalloc(&out, 32 * 32 * sizeof *out) != cudaSuccess)
        return 1;
    if (strcmp(scene, "idle") == 0)
        return 0;
    for (int i = strcmp(scene, "many") == 0 ? (argc > 2 ? atoi(argv[2]) : 20000) : 2; i > 0; i--) {
        fill<<<1, 32>>>(out);
        cudaDeviceSynchronize();
    }
    cudaMemcpy(&last, out + 31 * 32, sizeof last, cudaMemcpyDeviceToHost);
    printf("last %d\n", last);
    fflush(stdout);

    if (strcmp(scene, "crash") == 0)
        raise(SIGSEGV);
    if (strcmp(scene, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(scene, "exit") == 0)
        _exit(42);
    if (strcmp(scene, "endless") == 0)
        launch_endless();
    if (strcmp(scene, "steady") == 0)
        launch_steadily(out);
    if (strcmp(scene, "stubborn") == 0)
        outlast_sigterm();
    if (strcmp(scene, "family") == 0 && wait(NULL) > 0)
        start_successors(argv[0]);
    if (strcmp(scene, "wild") == 0)
        fill<<<1, 32>>>((int *)64);
    if (strcmp(scene, "instruction") == 0)
        unsupported<<<1, 32>>>(out);
    if (strcmp(scene, "call") == 0)
        cudaGraphicsUnmapResources(0, NULL);
    return cudaDeviceSynchronize() != cudaSuccess;
}
