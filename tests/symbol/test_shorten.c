#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "support/check.h"
#include "symbol/symbol.h"

static void assert_shortened(const char *name, size_t length, const char *expected)
{
    char *shorter = symbol_shorten(name, length);
    assert_string_equal(shorter, expected);
    free(shorter);
}

static void a_name_loses_only_what_it_must(void **state)
{
    (void)state;
    const char *name = "ns::(anonymous namespace)::reduce<float, (ns::Order)1, std::plus<float> >";
    assert_shortened(name, 80, name);
    assert_shortened(name, 40, "reduce<float, 1, plus<float>>");
    assert_shortened(name, 20, "reduce<plus>");
    assert_shortened(name, 4, "reduce<...>");
    assert_shortened("a_long_name_without_arguments", 4, "a_long_name_without_arguments");
}

static void a_librarys_kernel_keeps_the_name_of_its_operation(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>, std::array<char*, 3ul> >",
         "vectorized_elementwise_kernel<CUDAFunctor_add>"},
        {"at::native::elementwise_kernel<128, 4, "
         "at::native::gpu_kernel_impl_nocast<at::native::direct_copy_kernel_cuda("
         "at::TensorIteratorBase&)::{lambda()#3}::operator()() const::{lambda(float)#1}>(at::TensorIteratorBase&)::"
         "{lambda(int)#1}>",
         "elementwise_kernel<direct_copy_kernel_cuda>"},
        {"at::native::reduce_kernel<512, 1, at::native::ReduceOp<float, at::native::func_wrapper_t<float, at::native::"
         "sum_functor<float, float, float>::operator()(at::TensorIterator&)::{lambda(float, float)#1}>, unsigned int> "
         ">",
         "reduce_kernel<sum_functor>"},
        {"at::native::multi_tensor_apply_kernel<at::native::TensorListMetadata<2>, at::native::UnaryOpFunctor<float, "
         "2, "
         "1, 1>, at::native::Sqrt<float> >",
         "multi_tensor_apply_kernel<Sqrt>"},
        {"cub::detail::DeviceScanKernel<cub::detail::policy_hub<float, unsigned int>::Policy1000, float*, float*, 256>",
         "DeviceScanKernel<...>"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_shortened(cases[i][0], 48, cases[i][1]);
}

static void broken_brackets_do_no_harm(void **state)
{
    (void)state;
    assert_shortened("f<g<(h", 2, "f<...>");
    assert_shortened(">>a::b", 2, "b");
    Text deep = {0};
    for (int i = 0; i < 1000; i++)
        text_add(&deep, "n::f<");
    assert_shortened(deep.bytes, 10, "f<f>");
    text_free(&deep);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_loses_only_what_it_must),
        cmocka_unit_test(a_librarys_kernel_keeps_the_name_of_its_operation),
        cmocka_unit_test(broken_brackets_do_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
