#include "advice/lesson.h"
#include "base/alloc.h"

static const Lesson lessons[] = {
    {
        .rule = "uncoalesced-global",
        .summary = "a warp's addresses are spread over many sectors",
        .why =
            "Global memory moves in sectors of 32 bytes. When the 32 threads of a warp read consecutive floats, four "
            "sectors serve them all. When each reads from a row of its own, the same instruction needs 32, and "
            "takes eight times as long in the caches.",
        .when = "A load or store needs over 1.5 times the sectors that its bytes would fill. A run that only starts in "
                "the middle of a sector, or that skips idle lanes, is left alone.",
        .before = "int row = blockIdx.x * blockDim.x + threadIdx.x;\n"
                  "int col = blockIdx.y * blockDim.y + threadIdx.y;\n"
                  "out[row * n + col] = 2 * in[row * n + col];\n",
        .after = "int col = blockIdx.x * blockDim.x + threadIdx.x;\n"
                 "int row = blockIdx.y * blockDim.y + threadIdx.y;\n"
                 "out[row * n + col] = 2 * in[row * n + col];\n",
        .fix = "Let threadIdx.x pick the last index. For an array of structs, keep one array per field. Where one "
               "access must go down a column, as in a transpose, pass the data through a __shared__ tile.",
    },
    {
        .rule = "bank-conflict",
        .summary = "lanes wait their turn at one bank of shared memory",
        .why = "Shared memory has 32 banks, and consecutive 4-byte words lie in consecutive banks. A bank serves one"
               " word in each pass. When the threads of a warp read down a column of a tile that is 32 words wide, "
               "all want the same bank, and one pass becomes 32.",
        .when = "An access needs over 1.2 times the passes that it would without conflicts. Lanes that want the very "
                "same word share it, and neighbouring words that the compiler merges into one wide access are judged "
                "as that access.",
        .before = "__shared__ float tile[32][32];\n"
                  "out[y * n + x] = tile[threadIdx.x][threadIdx.y];\n",
        .after = "__shared__ float tile[32][32 + 1];\n"
                 "out[y * n + x] = tile[threadIdx.x][threadIdx.y];\n",
        .fix = "One more word in each row puts each element of a column into another bank. The finding gives the "
               "padding that suits all uses of the array. In a flat array, let neighbouring threads use neighbouring"
               " elements, or index it with i + i / 32.",
    },
    {
        .rule = "divergence",
        .summary = "the lanes of a warp take different ways",
        .why = "A warp issues one instruction at a time for all of its 32 lanes. When they disagree at a branch, it "
               "runs one way with some lanes idle, and then the other. In a loop, it runs until its last lane is "
               "done.",
        .when = "A line's branches lose over 20% of the code that they control and 10% of the kernel's instructions. "
                "A branch so short that it becomes a predicate is left alone, and so is a test of the index against a"
                " limit, such as a bounds check.",
        .before = "int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                  "out[i] = i % 2 ? odd(in[i]) : even(in[i]);\n",
        .after = "int t = blockIdx.x * blockDim.x + threadIdx.x;\n"
                 "int i = t / 64 * 64 + t % 32 * 2 + t / 32 % 2;  // one kind in each warp\n"
                 "out[i] = i % 2 ? odd(in[i]) : even(in[i]);\n",
        .fix = "The branch is still there, but whole warps now take it. If the condition comes from data, sort or "
               "partition the items first. If loops differ in length, give a warp items that are alike, or let its "
               "lanes share one item.",
    },
    {
        .rule = "partial-warp",
        .summary = "a block's size is no multiple of 32",
        .why = "A block is cut into warps of 32 threads, and a warp takes the same time however few it has. A block "
               "of 48 threads costs two warps, so a quarter of the lanes never work; a block of 4 x 4 wastes half.",
        .when = "Over a tenth of a block's lanes are missing, in a grid of more than one block.",
        .before = "step<<<(n + 47) / 48, 48>>>(n, data);\n",
        .after = "step<<<(n + 255) / 256, 256>>>(n, data);\n",
        .fix = "The product of the block's dimensions is now a multiple of 32. Where a block belongs to a tile or a "
               "row of awkward size, let one block take several.",
    },
    {
        .rule = "small-grid",
        .summary = "too few threads to keep the GPU busy",
        .why = "A block runs on one multiprocessor, and an H100 has 132. Each of them needs dozens of warps, to have"
               " something to do while others wait for memory. That is over 100,000 threads, far more than the rows "
               "of most matrices.",
        .when = "A quarter of the multiprocessors or more get no block, or the grid has under an eighth of the warps "
                "that the GPU holds, and spreading the work would gain something. A launch with next to no work is "
                "left alone.",
        .before = "// <<<n / 256, 256>>>: a thread for each column\n"
                  "float sum = 0;\n"
                  "for (int row = 0; row < n; row++)\n"
                  "    sum += a[row * n + column];\n"
                  "sums[column] = sum;\n",
        .after = "// <<<dim3(n / 256, 64), 256>>>: 64 threads for each column\n"
                 "float sum = 0;\n"
                 "for (int row = blockIdx.y; row < n; row += gridDim.y)\n"
                 "    sum += a[row * n + column];\n"
                 "atomicAdd(&sums[column], sum);  // which start as 0\n",
        .fix = "Several threads now share each loop. With a grid-stride loop, just launch more blocks. If the "
               "threads are enough but the blocks are few, make the blocks smaller. If the problem itself is small, "
               "run several at once.",
    },
    {
        .rule = "tail-effect",
        .summary = "the last few blocks run on a nearly idle GPU",
        .why = "The GPU holds only so many blocks at once, which is called a wave. If it holds 264 and the grid has "
               "265, the last block runs alone while everything else waits. With many waves that hardly shows; with "
               "one or two it can add half of the time.",
        .when = "Rounding the waves up, or the blocks on each multiprocessor, adds a quarter or more, and the model "
                "finds that it costs time.",
        .before = "simulate<<<265, 1024>>>(particles);\n",
        .after = "simulate<<<265 * 8, 128>>>(particles);\n",
        .fix = "Smaller blocks spread more evenly. A kernel with a grid-stride loop can instead be given a whole "
               "number of waves: cudaOccupancyMaxActiveBlocksPerMultiprocessor times the multiprocessors.",
    },
    {
        .rule = "low-occupancy",
        .summary = "a multiprocessor holds too few warps",
        .why = "While one warp waits for memory, the multiprocessor runs another. How many it holds is limited by "
               "its registers, its shared memory and a greatest number of blocks. With too few, all of them wait at "
               "once, and neither memory nor arithmetic is kept busy.",
        .when = "Occupancy is 50% or less, and some change lifts it. Above 25%, the model must also find a gain, "
                "since a kernel whose warps each have much independent work does well with few. `lanewise occupancy` "
                "shows the limits.",
        .before = "scale<<<n / 32, 32>>>(n, in, out);    // 32 blocks of 1 warp: 50%\n",
        .after = "scale<<<n / 256, 256>>>(n, in, out);  // 8 blocks of 8 warps: 100%\n",
        .fix = "Larger blocks get round the limit on blocks. If shared memory is the limit, use less of it or let "
               "more threads share it. If registers are, __launch_bounds__(threads, blocks) makes the compiler use "
               "fewer.",
    },
    {
        .rule = "local-memory",
        .summary = "an array or spilled registers live in memory",
        .why = "Registers have no addresses. An array that is indexed by a variable therefore goes to the thread's "
               "stack, which is called local memory but lies in device memory, behind the caches. So do the values "
               "for which the compiler has no registers left.",
        .when = "At least 1% of the instructions use such an array and the machine code has a stack for it, or ptxas "
                "has spilled 16 bytes or more. The arguments of printf, the slow path of sinf and builds with -G are "
                "left alone.",
        .before = "float window[8];\n"
                  "for (int i = 0; i < width; i++)  // a parameter, always 8\n"
                  "    window[i] = in[first + i];\n",
        .after = "float window[WIDTH];\n"
                 "#pragma unroll\n"
                 "for (int i = 0; i < WIDTH; i++)  // a constant or a template's argument\n"
                 "    window[i] = in[first + i];\n",
        .fix = "Unrolled, every index is a constant and every element a register. If the index comes from data, use "
               "a __shared__ array with a column for each thread. For spills, allow more registers or keep fewer "
               "values alive.",
    },
    {
        .rule = "missed-reuse",
        .summary = "the same data is fetched again and again",
        .why = "A value in a register costs nothing to use again, and one in shared memory little. The compiler "
               "cannot keep an element of an array in a register if another pointer may overlap it, so `+=` on an "
               "array stores in every iteration, and the next loads wait for that. And it never notices that the "
               "other threads of the block load the same elements.",
        .when = "A loop loads or stores one global address in every iteration; or most of a kernel's requests load "
                "elements that 8 or more threads of the block also load; or a block's rows repeat one another's work."
                " Small stencils are left alone, since L1 serves them as well as a tile would.",
        .before = "for (int k = 0; k < n; k++)\n"
                  "    c[row * n + col] += a[row * n + k] * b[k * n + col];\n",
        .after = "float sum = c[row * n + col];\n"
                 "for (int first = 0; first < n; first += 16) {\n"
                 "    tile_a[y][x] = a[row * n + first + x];\n"
                 "    tile_b[y][x] = b[(first + y) * n + col];\n"
                 "    __syncthreads();\n"
                 "    for (int k = 0; k < 16; k++)\n"
                 "        sum += tile_a[y][k] * tile_b[k][x];\n"
                 "    __syncthreads();\n"
                 "}\n"
                 "c[row * n + col] = sum;\n",
        .fix = "The sum now lives in a register, and the block loads each element once, into a __shared__ tile. The "
               "next step is to let each thread work out several results, so that one load from the tile feeds "
               "several.",
    },
    {
        .rule = "narrow-access",
        .summary = "each thread moves too few bytes at a time",
        .why = "Memory reaches its bandwidth only with many bytes on their way at once. A warp's request can carry "
               "512, as 16 bytes a lane. With a byte a lane it carries 32, and the kernel runs out of warps and "
               "instructions long before memory is busy.",
        .when = "Most of a kernel's global requests are aligned, consecutive and of 1 or 2 bytes a lane. For 4 bytes "
                "a lane, the model must also find a gain of 1.15x.",
        .before = "// <<<n / 256, 256>>>, with unsigned char *in, *out\n"
                  "out[i] = in[i] / 2;\n",
        .after = "// <<<n / 1024, 256>>>, with uchar4 *in, *out\n"
                 "uchar4 v = in[i];\n"
                 "out[i] = make_uchar4(v.x / 2, v.y / 2, v.z / 2, v.w / 2);\n",
        .fix = "Each thread now moves four elements with one instruction. The address must be a multiple of the "
               "vector's size, as the start of an allocation is, and the last n % 4 elements need code of their own.",
    },
    {
        .rule = "atomic-contention",
        .summary = "many atomics queue at the same address",
        .why = "Atomics on one address are done one after another, in the L2 cache, however many multiprocessors "
               "send them. A million threads that add to one float take as long as one thread that adds a million "
               "numbers.",
        .when = "Hundreds of atomics a launch go to each address, several from each block; or a warp's float atomics "
                "go to one word of shared memory. One atomic for each block, and atomics that are spread widely, are "
                "left alone.",
        .before = "atomicAdd(total, in[i]);\n",
        .after = "float sum = in[i];\n"
                 "for (int half = 16; half > 0; half /= 2)\n"
                 "    sum += __shfl_down_sync(0xffffffff, sum, half);\n"
                 "if (threadIdx.x % 32 == 0)\n"
                 "    of_warp[threadIdx.x / 32] = sum;  // __shared__\n"
                 "__syncthreads();\n"
                 "if (threadIdx.x == 0) {\n"
                 "    for (int warp = 1; warp < blockDim.x / 32; warp++)\n"
                 "        sum += of_warp[warp];\n"
                 "    atomicAdd(total, sum);\n"
                 "}\n",
        .fix = "Each block now adds up its own values, and makes one atomic. For a histogram, give each block its "
               "own copy in shared memory, and add the copies at the end.",
    },
    {
        .rule = "fp64-use",
        .summary = "arithmetic on floats is done in double precision",
        .why = "In C, 2. and 0.5 are doubles, and one double makes a whole expression double. Data-centre GPUs do "
               "FP64 at half the rate of FP32, and most others at a 32nd or 64th. The conversions to and from float "
               "are slower than either.",
        .when = "At least 2% of the instructions are FP64, in a kernel whose data is not, or on lines that go from "
                "float to float. A kernel on arrays of doubles is reported only for a GPU that is slow at them. A "
                "constant that the compiler narrows by itself is left alone.",
        .before = "for (int i = 0; i < n; i++)\n"
                  "    x = 2. * x * (1 - x) + exp(-0.5 * y);\n",
        .after = "for (int i = 0; i < n; i++)\n"
                 "    x = 2.f * x * (1 - x) + expf(-0.5f * y);\n",
        .fix = "Every constant now has its f. Look also in macros, at M_PI and at double parameters. The last bits "
               "of the result change, so silence the finding where the precision is wanted.",
    },
    {
        .rule = "barrier-heavy",
        .summary = "warps meet too often, with little work between",
        .why = "At __syncthreads() every warp of a block waits for the slowest, and the block has nothing else to "
               "run. In a tree reduction most warps have no work in most steps, and still go through each step's "
               "loop and barrier.",
        .when = "A loop or a run of code has 4 or more barriers a warp, with at most 20 instructions from one to the "
                "next, in a block of more than one warp.",
        .before = "for (int half = blockDim.x / 2; half > 0; half /= 2) {\n"
                  "    __syncthreads();\n"
                  "    if (t < half)\n"
                  "        partial[t] += partial[t + half];\n"
                  "}\n",
        .after = "sum = warp_sum(sum);  // five times __shfl_down_sync\n"
                 "if (t % 32 == 0)\n"
                 "    partial[t / 32] = sum;\n"
                 "__syncthreads();\n"
                 "if (t < 32)\n"
                 "    sum = warp_sum(t < blockDim.x / 32 ? partial[t] : 0);\n",
        .fix = "The lanes of a warp exchange values with shuffles, so one barrier is left of eight. Elsewhere, do "
               "more between barriers with a deeper tile, or write to a second buffer, so that a step needs one "
               "barrier and not two.",
    },
};

const Lessons kernel_lessons = {"Kernels", lessons, COUNT_OF(lessons)};
