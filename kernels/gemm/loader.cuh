/* Moves panels of a factor from global to shared memory, whatever its layout and alignment. */
#pragma once

#include "gemm/problem.h"
#include "vector.cuh"

/* Starts a copy of WIDTH floats to the shared address `to`, or of zeros if not `valid`. Before sm_80 it also ends. */
template <int WIDTH, bool CACHED> __device__ inline void copy_async(unsigned to, const float *from, bool valid)
{
#if __CUDA_ARCH__ >= 800
    if (WIDTH == 4 && !CACHED)
        asm volatile("{ .reg .pred p; setp.eq.s32 p, %2, 0; cp.async.cg.shared.global.L2::128B [%0], [%1], 16, p; }"
                     :
                     : "r"(to), "l"(from), "r"(int(valid)));
    else
        asm volatile("{ .reg .pred p; setp.eq.s32 p, %2, 0; cp.async.ca.shared.global.L2::128B [%0], [%1], %3, p; }"
                     :
                     : "r"(to), "l"(from), "r"(int(valid)), "n"(WIDTH * 4));
#else
    float *target = static_cast<float *>(__cvta_shared_to_generic(to));
    if (WIDTH == 4)
        quad_at(target) = valid ? __ldg(reinterpret_cast<const float4 *>(from)) : float4{};
    else
        *target = valid ? __ldg(from) : 0;
#endif
}

__device__ inline void close_copy_group()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/* Waits until at most PENDING of this thread's groups of copies are under way. */
template <int PENDING> __device__ inline void await_copy_groups()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

/* Padding spreads 8 values of k by 4 rows over all banks. Quads in tall panels stream faster without it. */
constexpr int panel_pitch(int rows, Pattern pattern)
{
    constexpr int TALL = 512;
    return rows % 8 || (pattern == QUADS_ALONG_ROWS && rows >= TALL) ? rows : rows + 4;
}

/*
 * One thread's share of the copying. A panel is ROWS x DEPTH elements, kept in shared memory as [k][row] whatever the
 * factor's layout. So the arithmetic is the same for all transposes, and one kernel serves them all.
 */
template <int ROWS, int DEPTH, int THREADS, Pattern KNOWN> struct PanelLoader {
    static constexpr int PITCH = panel_pitch(ROWS, KNOWN);
    static constexpr int FLOATS = PITCH * DEPTH;
    /* These kernels get the small factors, whose few lines of L2 all blocks would queue for. */
    static constexpr bool CACHED = KNOWN == ANY_PATTERN;

    /* How a pattern lays the block's threads over the panel. They cover STEP_ROWS x STEP_K elements at a time. */
    template <Pattern PATTERN> struct Layout {
        static constexpr int WIDTH = PATTERN == QUADS_ALONG_ROWS ? 4 : 1;
        static constexpr int RUN_K = PATTERN == FLOATS_ALONG_K ? 8 : 1; /* neighbouring lanes read one sector */
        static constexpr int THREADS_DOWN = common_divisor(ROWS / WIDTH, THREADS / RUN_K);
        static constexpr int STEP_ROWS = THREADS_DOWN * WIDTH;
        static constexpr int STEP_K = THREADS / THREADS_DOWN;
        static_assert(ROWS % STEP_ROWS == 0 && (DEPTH % STEP_K == 0 || STEP_K > DEPTH), "the steps tile the panel");

        __device__ static int row()
        {
            return threadIdx.x / RUN_K % THREADS_DOWN * WIDTH;
        }

        __device__ static int k()
        {
            return threadIdx.x % RUN_K + threadIdx.x / (RUN_K * THREADS_DOWN) * RUN_K;
        }
    };

    const float *from; /* this thread's first element of the next panel */
    unsigned to;       /* its byte offset in a panel */
    int rows_left;     /* from its row to the factor's last */
    unsigned ld;
    Pattern pattern;

    /* The first panel starts at `first_k`, which is negative if only its end lies in the factor. */
    __device__ PanelLoader(const Factor &factor, int batch, int first_row, int first_k)
        : from(factor.data + batch * factor.batch_stride), rows_left(factor.rows - first_row), ld(factor.ld)
    {
        if constexpr (KNOWN != ANY_PATTERN)
            start<KNOWN>(first_row, first_k);
        else if (factor.k_contiguous)
            start<FLOATS_ALONG_K>(first_row, first_k);
        else if (is_quad_aligned(from) && ld % 4 == 0 && (rows_left >= ROWS || rows_left % 4 == 0))
            start<QUADS_ALONG_ROWS>(first_row, first_k);
        else
            start<FLOATS_ALONG_ROWS>(first_row, first_k);
    }

    /* Starts to copy the next panel to the shared address `panel`, with zeros for its first `skipped` values of k.
       The copies may be spread over several calls, one for each `piece` in order. */
    __device__ __forceinline__ void load_next(unsigned panel, int skipped, int piece, int pieces)
    {
        if (pattern == QUADS_ALONG_ROWS)
            load<QUADS_ALONG_ROWS>(panel, skipped, piece, pieces);
        else if (pattern == FLOATS_ALONG_K)
            load<FLOATS_ALONG_K>(panel, skipped, piece, pieces);
        else
            load<FLOATS_ALONG_ROWS>(panel, skipped, piece, pieces);
    }

  private:
    template <Pattern PATTERN> __device__ int64_t offset(int64_t row, int64_t k) const
    {
        return PATTERN == FLOATS_ALONG_K ? row * ld + k : k * ld + row;
    }

    template <Pattern PATTERN> __device__ void start(int first_row, int first_k)
    {
        const int row = Layout<PATTERN>::row(), k = Layout<PATTERN>::k();
        pattern = PATTERN;
        from += offset<PATTERN>(int64_t(first_row) + row, int64_t(first_k) + k);
        to = (k * PITCH + row) * sizeof(float);
        rows_left -= row;
    }

    template <Pattern PATTERN> __device__ __forceinline__ void load(unsigned panel, int skipped, int piece, int pieces)
    {
        using L = Layout<PATTERN>;
        constexpr bool ALONG_K = PATTERN == FLOATS_ALONG_K;
        constexpr int LINES = ALONG_K ? ROWS / L::STEP_ROWS : divide_up(DEPTH, L::STEP_K);
        constexpr int PER_LINE = ALONG_K ? divide_up(DEPTH, L::STEP_K) : ROWS / L::STEP_ROWS;
        if (L::STEP_K <= DEPTH || L::k() < DEPTH) {
#pragma unroll
            for (int i = 0; i < LINES; i++) {
                const float *line = from + uint64_t(ld) * (i * (ALONG_K ? L::STEP_ROWS : L::STEP_K));
#pragma unroll
                for (int j = 0; j < PER_LINE; j++) {
                    if ((i * PER_LINE + j) * pieces / (LINES * PER_LINE) != piece)
                        continue;
                    const int row = (ALONG_K ? i : j) * L::STEP_ROWS, k = (ALONG_K ? j : i) * L::STEP_K;
                    const bool valid = row < rows_left && (skipped == 0 || L::k() + k >= skipped);
                    copy_async<L::WIDTH, CACHED>(panel + to + (k * PITCH + row) * sizeof(float),
                                                 line + (ALONG_K ? k : row), valid);
                }
            }
        }
        if (piece == pieces - 1)
            from += offset<PATTERN>(0, DEPTH);
    }
};
