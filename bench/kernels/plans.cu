/* plans SHAPES SEED: times the likely plans of random products, says how well the planner chose among them, and fits
 * each kernel's two costs in gemm/tiles.cu anew. */
#include "gemm/call.h"
#include "gemm/plan.h"
#include "measure.h"
#include "operands.h"

#include <stdio.h>
#include <stdlib.h>

using namespace lanewise;

constexpr int ROUNDS = 3;
constexpr double LAUNCH_SECONDS = 4.9e-6, CYCLES_PER_SECOND = 1.98e9; /* on Hopper */
constexpr size_t MOST_PLANS = 48, MOST_PER_KERNEL = 3;

static void keep_likeliest(std::vector<Plan> &plans, size_t count, const Device &device)
{
    std::stable_sort(plans.begin(), plans.end(), [&](const Plan &a, const Plan &b) {
        return estimated_cycles(a, device) < estimated_cycles(b, device);
    });
    plans.resize(std::min(plans.size(), count));
}

static std::vector<Plan> plans_with(const TileKernel &kernel, const Product &product, const Device &device)
{
    const Plan whole = whole_plan(kernel, product);
    const unsigned all = whole.tiling.whole_tiles, round = device.multiprocessors;
    const unsigned panels = (product.k + kernel.depth - 1) / kernel.depth;
    std::vector<Plan> plans = {whole};
    for (const unsigned tiles : {all % round, all % round + round}) {
        unsigned last_parts = 1;
        for (const unsigned each : {1, 2, 3, 4, 6, 12}) {
            const unsigned parts = tiles && tiles <= all ? std::min(each * round / tiles, panels / 2) : 0;
            if (parts > last_parts)
                plans.push_back(split_plan(whole, tiles, last_parts = parts));
        }
    }
    keep_likeliest(plans, MOST_PER_KERNEL, device);
    return plans;
}

static std::vector<Plan> likely_plans(const Product &product, const Device &device)
{
    std::vector<Plan> plans;
    for (const Product &way : {product, swapped(product)})
        for (int i = 0; i < TILE_KERNEL_COUNT; i++)
            if (can_multiply(TILE_KERNELS[i], way, device))
                for (const Plan &plan : plans_with(TILE_KERNELS[i], way, device))
                    plans.push_back(plan);
    keep_likeliest(plans, MOST_PLANS, device);
    plans.insert(plans.begin(), best_plan(product, device));
    return plans;
}

struct Timing {
    Plan plan;
    double seconds;
    double weight; /* plans that come close to their shape's fastest matter most */
};

/* The planner's own choice comes first. */
static std::vector<Timing> time_plans(const Bench &bench, const Device &device, const Shape &shape)
{
    const Operands operands(shape);
    const GemmCall call(shape.transposes[0], shape.transposes[1], shape.m, shape.n, shape.k, 1, operands.a.data,
                        operands.lda, operands.size_a, operands.b.data, operands.ldb, operands.size_b, 0,
                        operands.c.data, shape.m, operands.size_c, shape.count);
    const std::vector<Plan> plans = likely_plans(product_of(call), device);
    std::vector<Work> contenders;
    operands.multiply_by_cublas(bench);
    for (const Plan &plan : plans) {
        contenders.push_back([&] { MUST(run_plan(0, plan)); });
        operands.c.poison();
        contenders.back()();
        operands.expect_equal_products();
    }
    const std::vector<double> seconds = median_seconds(contenders, ROUNDS);
    const double fastest = *std::min_element(seconds.begin(), seconds.end());
    std::vector<Timing> timings(plans.size());
    for (size_t i = 0; i < plans.size(); i++)
        timings[i] = {plans[i], seconds[i], pow(fastest / seconds[i], 2)};
    return timings;
}

static double error_with(const TileKernel &kernel, const std::vector<Timing> &timings, const Device &device)
{
    double error = 0;
    for (Timing timing : timings) {
        timing.plan.kernel = &kernel;
        const double estimate = LAUNCH_SECONDS + estimated_cycles(timing.plan, device) / CYCLES_PER_SECOND;
        error += timing.weight * fabs(log(estimate / timing.seconds));
    }
    return error;
}

static double step_size(int step)
{
    return 0.2 * pow(0.8, step);
}

static TileKernel fitted(TileKernel kernel, const std::vector<Timing> &timings, const Device &device)
{
    constexpr int STEPS = 24;
    for (int i = 0; i < STEPS; i++)
        for (double TileKernel::*cost : {&TileKernel::efficiency, &TileKernel::block_cycles})
            for (const double factor : {1 + step_size(i), 1 / (1 + step_size(i))}) {
                TileKernel tried = kernel;
                tried.*cost *= factor;
                if (error_with(tried, timings, device) < error_with(kernel, timings, device))
                    kernel = tried;
            }
    return kernel;
}

int main(int argc, char **argv)
{
    const long count = argc == 3 ? strtol(argv[1], nullptr, 10) : 0;
    if (count <= 0) {
        fprintf(stderr, "usage: %s SHAPES SEED\n", argv[0]);
        return 2;
    }
    Device device;
    Bench bench = {};
    MUST(current_device(&device));
    MUST(cublasCreate(&bench.cublas));
    std::vector<std::vector<Timing>> by_kernel(TILE_KERNEL_COUNT);
    double regret = 0;
    for (const Shape &shape : random_shapes(count, strtoul(argv[2], nullptr, 10))) {
        const std::vector<Timing> timings = time_plans(bench, device, shape);
        regret -= log(sqrt(timings[0].weight)) / count;
        for (const Timing &timing : timings)
            by_kernel[timing.plan.kernel - TILE_KERNELS].push_back(timing);
    }
    printf("The chosen plans take %.3f times as long as the fastest (geometric mean).\n\n", exp(regret));
    printf("| Kernel | Tile | Plans timed | Its costs | Fitted |\n|--:|---|--:|---|---|\n");
    for (int i = 0; i < TILE_KERNEL_COUNT; i++) {
        const TileKernel &now = TILE_KERNELS[i], fit = fitted(now, by_kernel[i], device);
        printf("| %d | %d × %d × %d | %zu | %.3f, %.0f | %.3f, %.0f |\n", i, now.rows, now.columns, now.depth,
               by_kernel[i].size(), now.efficiency, now.block_cycles, fit.efficiency, fit.block_cycles);
    }
}
