find_library(LW_CUBLAS cublas HINTS ${LW_CUDA_ROOT}/lib64 ${LW_CUDA_ROOT}/lib)
if(NOT LW_CUBLAS OR NOT EXISTS ${LW_CUDA_INCLUDE}/cublas_v2.h)
    add_custom_target(bench-gpu-kernels COMMAND ${CMAKE_COMMAND} -E echo
        "The kernel benchmark is left out: its peer, cuBLAS, is not in ${LW_CUDA_ROOT}" VERBATIM)
    return()
endif()

get_filename_component(cublas_folder ${LW_CUBLAS} DIRECTORY)
lw_cuda_program(bench_kernels SOURCES main.cu measure.cu sgemm.cu memory.cu grids.cu pipeline.cu
    FLAGS -O2 ${LW_KERNEL_ARCHS} ${LW_USE_KERNELS} -L${cublas_folder} -lcublas -Xlinker -rpath=${cublas_folder}
    DEPENDS measure.h operands.h shapes.h kernels)
lw_cuda_program(bench_plans SOURCES plans.cu measure.cu
    FLAGS -O2 ${LW_KERNEL_ARCHS} -I${PROJECT_SOURCE_DIR}/kernels -I${PROJECT_SOURCE_DIR}/kernels/include
          ${LW_KERNELS_ARCHIVE} -L${cublas_folder} -lcublas -Xlinker -rpath=${cublas_folder}
    DEPENDS measure.h operands.h shapes.h kernels ${LW_KERNELS_ARCHIVE})
add_custom_target(bench-gpu-kernels COMMAND ${LW_PROGRAM_DIR}/bench_kernels USES_TERMINAL VERBATIM)
add_dependencies(bench-gpu-kernels program_bench_kernels)
