/* Random matrices of one shape, and their product by the library and by cuBLAS. */
#pragma once

#include "lanewise/kernels.h"
#include "measure.h"
#include "shapes.h"

#include <stdio.h>

struct Operands : Shape {
    const bool plain_a = transposes[0] == 'N', plain_b = transposes[1] == 'N';
    const int lda = plain_a ? m : k, ldb = plain_b ? k : n;
    const int64_t size_a = int64_t(m) * k, size_b = int64_t(k) * n, size_c = int64_t(m) * n;
    const Array a, b, c, reference;
    char name[80];

    explicit Operands(const Shape &shape)
        : Shape(shape), a(size_a * count), b(size_b * count), c(size_c * count), reference(c.count)
    {
        const int length = snprintf(name, sizeof name, "SGEMM %s %d × %d × %d", transposes, m, n, k);
        if (count > 1)
            snprintf(name + length, sizeof name - length, ", %d of them", count);
    }

    /* Into c. */
    void multiply() const
    {
        MUST(lw_sgemm_strided_batched(0, transposes[0], transposes[1], m, n, k, 1, a.data, lda, size_a, b.data, ldb,
                                      size_b, 0, c.data, m, size_c, count));
    }

    /* Into reference. */
    void multiply_by_cublas(const Bench &bench) const
    {
        const cublasOperation_t op_a = plain_a ? CUBLAS_OP_N : CUBLAS_OP_T, op_b = plain_b ? CUBLAS_OP_N : CUBLAS_OP_T;
        const float one = 1, zero = 0;
        if (count == 1)
            MUST(cublasSgemm(bench.cublas, op_a, op_b, m, n, k, &one, a.data, lda, b.data, ldb, &zero, reference.data,
                             m));
        else
            MUST(cublasSgemmStridedBatched(bench.cublas, op_a, op_b, m, n, k, &one, a.data, lda, size_a, b.data, ldb,
                                           size_b, &zero, reference.data, m, size_c, count));
    }

    /* The tolerance is too tight for TF32 on either side. */
    void expect_equal_products() const
    {
        const float typical_element = sqrtf(k) / 3;
        const float rounding = 4e-7f * sqrtf(k); /* of a sum that is added up in one chain */
        expect_close(name, c, reference, std::max(1e-4f, rounding) * typical_element);
    }
};
