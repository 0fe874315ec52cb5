lw_cuda_program(ptx_kernels.o SOURCES kernels.cu FLAGS -c -lineinfo -gencode arch=compute_80,code=compute_80
                -gencode arch=compute_90,code=[sm_90,compute_90])
lw_cuda_program(ptx_lz4.fatbin SOURCES kernels.cu
                FLAGS -fatbin -gencode arch=compute_90a,code=compute_90a --compress-mode=speed)
lw_cuda_program(ptx_plain.fatbin SOURCES kernels.cu FLAGS -fatbin -gencode arch=compute_90,code=sm_90 -no-compress)
lw_cuda_program(ptx_lines.cubin SOURCES kernels.cu FLAGS -cubin -arch=sm_90 -lineinfo)
lw_cuda_program(ptx_debug.cubin SOURCES kernels.cu FLAGS -cubin -arch=sm_90 -G)
lw_cuda_program(ptx_linked.so SOURCES unit_main.cu unit_library.cu
                FLAGS -shared -Xcompiler=-fPIC -rdc=true -arch=sm_90 -lineinfo)
set(programs program_ptx_kernels.o program_ptx_lz4.fatbin program_ptx_plain.fatbin program_ptx_lines.cubin
             program_ptx_debug.cubin program_ptx_linked.so)

add_library(ptx_test_support STATIC support.c)
target_include_directories(ptx_test_support PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(ptx_test_support PUBLIC lw_ptx lw_toolchain test_support)

lw_test(ptx_parse SOURCES test_parse.c USES ptx_test_support)
lw_test(ptx_round_trip SOURCES test_round_trip.c USES ptx_test_support)
lw_test(ptx_analysis SOURCES test_analysis.c USES ptx_test_support)
lw_test(ptx_link SOURCES test_link.c USES ptx_test_support NEEDS program_ptx_linked.so)
lw_test(ptx_fatbin SOURCES test_fatbin.c ../fuzz/device_code.c USES ptx_test_support NEEDS ${programs})
lw_test(ptx_inspect SOURCES test_inspect.c USES test_support NEEDS lanewise ${programs})
