/* The matrix product kernel: a block computes one tile of the output, or one part of the tile's sum over k. */
#pragma once

#include "gemm/loader.cuh"
#include "gemm/output.cuh"

/*
 * A block's tile is ROWS x COLUMNS. A thread keeps THREAD_ROWS x THREAD_COLUMNS of its sums in registers. A small tile
 * needs few threads, so SLICES groups of them each take a share of every panel's DEPTH values of k. Shared memory
 * holds STAGES panels of each factor, and the registers leave room for BLOCKS blocks on a multiprocessor.
 *
 * With fixed patterns a panel's copies need no branches, and can be spread between the multiply-adds of the first
 * COPY_STEPS steps. That is worth 4 to 12% where arithmetic is the limit.
 */
template <int ROWS_, int COLUMNS_, int DEPTH_, int THREAD_ROWS_, int THREAD_COLUMNS_, int SLICES_, int STAGES_,
          int BLOCKS_, int COPY_STEPS_ = 1, Pattern PATTERN_A_ = ANY_PATTERN, Pattern PATTERN_B_ = ANY_PATTERN>
struct TileShape {
    static constexpr int ROWS = ROWS_, COLUMNS = COLUMNS_, DEPTH = DEPTH_;
    static constexpr int THREAD_ROWS = THREAD_ROWS_, THREAD_COLUMNS = THREAD_COLUMNS_;
    static constexpr int SLICES = SLICES_, STAGES = STAGES_, BLOCKS = BLOCKS_, COPY_STEPS = COPY_STEPS_;
    static constexpr Pattern PATTERN_A = PATTERN_A_, PATTERN_B = PATTERN_B_;

    static constexpr int THREADS_DOWN = ROWS / THREAD_ROWS, THREADS_ACROSS = COLUMNS / THREAD_COLUMNS;
    static constexpr int THREADS = THREADS_DOWN * THREADS_ACROSS * SLICES;
    static constexpr int STEPS = DEPTH / SLICES;

    using LoaderA = PanelLoader<ROWS, DEPTH, THREADS, PATTERN_A>;
    using LoaderB = PanelLoader<COLUMNS, DEPTH, THREADS, PATTERN_B>;
    static constexpr int STAGE_BYTES = (LoaderA::FLOATS + LoaderB::FLOATS) * sizeof(float);
    static constexpr int SHARED_BYTES = STAGES * STAGE_BYTES;

    /* The sums leave through the same shared memory, in passes of as many columns per thread as fit. */
    static constexpr int SUM_PITCH = panel_pitch(ROWS, ANY_PATTERN);
    static constexpr int COLUMNS_THAT_FIT = SHARED_BYTES / sizeof(float) / (SLICES * THREADS_ACROSS * SUM_PITCH);
    static constexpr int PASS_THREAD_COLUMNS = COLUMNS_THAT_FIT >= THREAD_COLUMNS ? THREAD_COLUMNS
                                               : COLUMNS_THAT_FIT >= 4            ? 4
                                                                                  : 2;
    static constexpr int PASS_COLUMNS = PASS_THREAD_COLUMNS * THREADS_ACROSS;

    static_assert(STEPS % 2 == 0 && COLUMNS_THAT_FIT >= 2, "steps and passes come in pairs");
    static_assert(COPY_STEPS < STEPS, "the last step follows the barrier");
};

/* A thread's place in the tile. Its rows are quads, THREADS_DOWN quads apart, and likewise its columns. */
template <typename S> struct ThreadPlace {
    int down, across, slice;

    /* Lanes form squares of 2 x 2. A 16-byte shared load takes half the passes when lanes pair up like that. */
    __device__ ThreadPlace()
    {
        constexpr unsigned PAIR = S::THREADS_ACROSS > 1 ? 2 : 1, PER_SLICE = S::THREADS / S::SLICES;
        const unsigned thread = threadIdx.x % PER_SLICE;
        down = thread / PAIR % S::THREADS_DOWN;
        across = thread % PAIR + thread / (PAIR * S::THREADS_DOWN) * PAIR;
        slice = S::SLICES > 1 ? threadIdx.x / PER_SLICE : 0;
    }
};

template <typename S> using Sums = float[S::THREAD_COLUMNS][S::THREAD_ROWS];

/* A thread's elements of both factors for one value of k. */
template <typename S> struct Fragments {
    float a[S::THREAD_ROWS], b[S::THREAD_COLUMNS];

    template <int COUNT> __device__ __forceinline__ static void read(float (&values)[COUNT], const float *from, int gap)
    {
#pragma unroll
        for (int i = 0; i < COUNT; i += 4) {
            const float4 quad = quad_at(from + i * gap);
            values[i] = quad.x, values[i + 1] = quad.y, values[i + 2] = quad.z, values[i + 3] = quad.w;
        }
    }

    __device__ __forceinline__ void read(const float *first_a, const float *first_b, unsigned stage, int step)
    {
        read(a, bytes_on(first_a, stage) + step * S::SLICES * S::LoaderA::PITCH, S::THREADS_DOWN);
        read(b, bytes_on(first_b, stage) + step * S::SLICES * S::LoaderB::PITCH, S::THREADS_ACROSS);
    }

    __device__ static const float *bytes_on(const float *address, unsigned bytes)
    {
        return reinterpret_cast<const float *>(reinterpret_cast<const char *>(address) + bytes);
    }

    /* Goes back and forth, so that each multiply-add shares an operand with the one before and reads two registers. */
    __device__ __forceinline__ void accumulate(Sums<S> &sums) const
    {
#pragma unroll
        for (int column = 0; column < S::THREAD_COLUMNS; column++) {
#pragma unroll
            for (int i = 0; i < S::THREAD_ROWS; i++) {
                const int row = column % 2 ? S::THREAD_ROWS - 1 - i : i;
                sums[column][row] = fmaf(a[row], b[column], sums[column][row]);
            }
        }
    }
};

/* Both factors' way into shared memory. */
template <typename S> struct Loaders {
    typename S::LoaderA a;
    typename S::LoaderB b;

    __device__ __forceinline__ void load_next(unsigned stage, int skipped, int piece, int pieces)
    {
        a.load_next(stage, skipped, piece, pieces);
        b.load_next(stage + S::LoaderA::FLOATS * sizeof(float), skipped, piece, pieces);
    }

    /* The copies that belong in `step`. After the last panel, fixed patterns copy zeros rather than branch. */
    __device__ __forceinline__ void refill(unsigned stage, int step, bool more)
    {
        if (step == 0 && !more)
            a.rows_left = b.rows_left = 0;
        if (step < S::COPY_STEPS && (more || S::PATTERN_A != ANY_PATTERN))
            load_next(stage, 0, step, S::COPY_STEPS);
        if (step == S::COPY_STEPS - 1)
            close_copy_group();
    }
};

/*
 * Adds up panels [first, first + count) of the tile. Panels are aligned to the end of k, so only the very first can be
 * short. Copies run STAGES - 1 panels ahead of the arithmetic, and reads of shared memory one step ahead.
 */
template <typename S>
__device__ __forceinline__ void multiply_panels(const Product &product, TileOrigin origin, int first, int count,
                                                float *shared, Sums<S> &sums)
{
    const int shortfall = -product.k & (S::DEPTH - 1), first_k = first * S::DEPTH - shortfall;
    Loaders<S> loaders = {{product.a, origin.batch, origin.row, first_k},
                          {product.b, origin.batch, origin.column, first_k}};
    const unsigned stages = __cvta_generic_to_shared(shared);
#pragma unroll 1
    for (int panel = 0; panel < S::STAGES - 1; panel++) {
        if (panel < count)
            loaders.load_next(stages + panel * S::STAGE_BYTES, first + panel == 0 ? shortfall : 0, 0, 1);
        close_copy_group();
    }
    await_copy_groups<S::STAGES - 2>();
    __syncthreads();

    const ThreadPlace<S> place;
    const float *const a = shared + place.slice * S::LoaderA::PITCH + place.down * 4;
    const float *const b = shared + S::LoaderA::FLOATS + place.slice * S::LoaderB::PITCH + place.across * 4;
    constexpr unsigned LAST_STAGE = S::SHARED_BYTES - S::STAGE_BYTES;
    unsigned stage = 0, free_stage = LAST_STAGE; /* byte offsets */
    Fragments<S> fragments[2];
    fragments[0].read(a, b, stage, 0);
#pragma unroll 1
    for (int left = count; left > 0; left--) {
#pragma unroll
        for (int step = 0; step < S::STEPS - 1; step++) {
            fragments[(step + 1) % 2].read(a, b, stage, step + 1);
            loaders.refill(stages + free_stage, step, left >= S::STAGES);
            fragments[step % 2].accumulate(sums);
        }
        /* The last step is in registers, so one barrier both frees this stage and publishes the next. */
        await_copy_groups<S::STAGES - 2>();
        __syncthreads();
        free_stage = stage;
        if (left > 1)
            stage = stage == LAST_STAGE ? 0 : stage + S::STAGE_BYTES;
        fragments[0].read(a, b, stage, 0);
        fragments[1].accumulate(sums);
    }
    await_copy_groups<0>();
}

/*
 * Puts one pass's columns into shared memory as [slice][column][row], with each pair of rows swapped. A 16-byte access
 * ties four values to neighbouring registers. Unswapped, each sum would sit in the same register bank as the element
 * of A that it is multiplied with.
 */
template <typename S> __device__ __forceinline__ void stage_sums(const Sums<S> &sums, int pass, float *shared)
{
    constexpr int RUN = smaller(S::PASS_THREAD_COLUMNS, 4);
    const ThreadPlace<S> place;
    float *const mine = shared + (place.slice * S::PASS_COLUMNS + place.across * RUN) * S::SUM_PITCH + place.down * 4;
#pragma unroll
    for (int column = 0; column < S::THREAD_COLUMNS; column++) {
        if (column / S::PASS_THREAD_COLUMNS != pass)
            continue;
        const int in_pass = column % S::PASS_THREAD_COLUMNS;
        float *const line = mine + (in_pass / RUN * RUN * S::THREADS_ACROSS + in_pass % RUN) * S::SUM_PITCH;
#pragma unroll
        for (int row = 0; row < S::THREAD_ROWS; row += 4) {
            const float *quad = &sums[column][row];
            quad_at(line + row * S::THREADS_DOWN) = {quad[1], quad[0], quad[3], quad[2]};
        }
    }
}

/* The tile's column that stage_sums() put at `staged` in this pass. */
template <typename S> __device__ int staged_column(int pass, unsigned staged)
{
    if (S::PASS_THREAD_COLUMNS >= 4)
        return pass * S::PASS_COLUMNS + staged;
    return pass / 2 * 2 * S::PASS_COLUMNS + staged / 2 * 4 + pass % 2 * 2 + staged % 2;
}

/* The sum over the slices of a float or a quad. */
template <typename S, typename Value> __device__ __forceinline__ Value add_slices(const float *staged)
{
    Value sum = *reinterpret_cast<const Value *>(staged);
#pragma unroll 8
    for (int slice = 1; slice < S::SLICES; slice++)
        sum = sum + *reinterpret_cast<const Value *>(staged + slice * S::PASS_COLUMNS * S::SUM_PITCH);
    return sum;
}

template <typename S>
__device__ __forceinline__ void write_quads(const OutputWindow &out, int pass, const float *shared)
{
#pragma unroll 2
    for (unsigned i = threadIdx.x * 4; i < S::ROWS * S::PASS_COLUMNS; i += S::THREADS * 4) {
        const unsigned row = i % S::ROWS, column = i / S::ROWS;
        const float4 sum = add_slices<S, float4>(shared + column * S::SUM_PITCH + row);
        out.store_quad(row, staged_column<S>(pass, column), {sum.y, sum.x, sum.w, sum.z});
    }
}

/* Neighbouring lanes write along a line of the output: a column, or a row if it is TRANSPOSED. */
template <typename S, bool TRANSPOSED>
__device__ __forceinline__ void write_floats(OutputWindow out, int pass, const float *shared)
{
    constexpr int LENGTH = TRANSPOSED ? S::PASS_COLUMNS : S::ROWS, LINES = TRANSPOSED ? S::ROWS : S::PASS_COLUMNS;
    constexpr int ALONG = common_divisor(LENGTH, S::THREADS);
    out.transposed = TRANSPOSED;
#pragma unroll 1
    for (unsigned i = threadIdx.x % ALONG; i < LENGTH; i += ALONG) {
#pragma unroll 4
        for (unsigned line = 0; line < LINES; line += S::THREADS / ALONG) {
            const unsigned mine = line + threadIdx.x / ALONG, row = TRANSPOSED ? mine : i,
                           column = TRANSPOSED ? i : mine;
            if (LINES % (S::THREADS / ALONG) == 0 || mine < LINES)
                out.store(row, staged_column<S>(pass, column),
                          add_slices<S, float>(shared + column * S::SUM_PITCH + (row ^ 1)));
        }
    }
}

/* With a short k, writing is most of the work. This way has no tests: the tile lies inside, and beta is 0. */
template <typename S>
__device__ __forceinline__ void overwrite_floats(const OutputWindow &out, int pass, const float *shared)
{
    constexpr int ALONG = common_divisor(S::ROWS, S::THREADS), LINES = S::THREADS / ALONG;
    const unsigned first_row = threadIdx.x % ALONG;
#pragma unroll 2
    for (unsigned column = threadIdx.x / ALONG; column < S::PASS_COLUMNS; column += LINES) {
        float *const to = out.corner + int64_t(staged_column<S>(pass, column)) * out.ld + first_row;
        const float *const from = shared + column * S::SUM_PITCH + (first_row ^ 1);
#pragma unroll
        for (int row = 0; row < S::ROWS; row += ALONG)
            to[row] = out.alpha * add_slices<S, float>(from + row);
    }
}

/* With one slice, a thread's quads are whole and can skip shared memory. */
template <typename S> __device__ __forceinline__ void write_own_quads(const OutputWindow &out, const Sums<S> &sums)
{
    const ThreadPlace<S> place;
#pragma unroll
    for (int i = 0; i < S::THREAD_COLUMNS; i++) {
        const int column = (i / 4 * S::THREADS_ACROSS + place.across) * 4 + i % 4;
        float *const line = out.corner + int64_t(column) * out.ld + place.down * 4;
#pragma unroll
        for (int row = 0; row < S::THREAD_ROWS; row += 4) {
            const float *quad = &sums[i][row];
            if (column < out.columns && row * S::THREADS_DOWN + place.down * 4 < out.rows)
                quad_at(line + row * S::THREADS_DOWN) = out.alpha * float4{quad[0], quad[1], quad[2], quad[3]};
        }
    }
}

template <typename S>
__device__ __forceinline__ void write_tile(const OutputWindow &out, const Sums<S> &sums, float *shared)
{
    constexpr int SHORT_DEPTH = 8;
#pragma unroll 1
    for (int pass = 0; pass < S::THREAD_COLUMNS / S::PASS_THREAD_COLUMNS; pass++) {
        __syncthreads();
        stage_sums<S>(sums, pass, shared);
        __syncthreads();
        if (out.takes_quads(S::ROWS))
            write_quads<S>(out, pass, shared);
        else if (out.transposed)
            write_floats<S, true>(out, pass, shared);
        else if (S::DEPTH <= SHORT_DEPTH && out.beta == 0 && out.rows >= S::ROWS && out.columns >= S::COLUMNS)
            overwrite_floats<S>(out, pass, shared);
        else
            write_floats<S, false>(out, pass, shared);
    }
}

template <typename S>
__global__ void __launch_bounds__(S::THREADS, S::BLOCKS) sgemm_tile(const Product product, const Tiling tiling)
{
    extern __shared__ float4 shared_quads[];
    float *const shared = &shared_quads->x;

    const BlockWork work = block_work(tiling, divide_up(product.k, S::DEPTH));
    Sums<S> sums = {};
    multiply_panels<S>(product, work.origin, work.first_panel, work.panels, shared, sums);
    const OutputWindow out = block_output<S::ROWS, S::COLUMNS>(product, tiling, work.origin);
    if (S::SLICES == 1 && out.beta == 0 && out.takes_quads(S::ROWS))
        write_own_quads<S>(out, sums);
    else
        write_tile<S>(out, sums, shared);
}
