foreach(cases access_cases kernel_cases)
    lw_cuda_program(${cases} SOURCES ${cases}.cu FLAGS -O2 -arch=compute_80 -lineinfo)
endforeach()
lw_cuda_program(tuned SOURCES tuned.c FLAGS ${LW_USE_KERNELS} DEPENDS kernels)
lw_test(advice SOURCES test_advice.c USES test_support lw_advice
    NEEDS lanewise program_access_cases program_kernel_cases program_patterns program_tuned)
