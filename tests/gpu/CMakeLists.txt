if(NOT TARGET lanewise_inject)
    return()
endif()

set(mock_dir ${PROJECT_BINARY_DIR}/tests/mock)
add_library(mock_cuda SHARED mock/cupti.c mock/driver.c)
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${mock_dir})
target_include_directories(mock_cuda PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(mock_cuda PRIVATE -Wno-unused-parameter)
target_link_libraries(mock_cuda PUBLIC lw_cuda_headers PRIVATE lw_exec)
add_custom_command(TARGET mock_cuda POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E create_symlink libcuda.so.1 ${mock_dir}/libcupti.so.13)

add_executable(mock_client mock/client.c)
set_target_properties(mock_client PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${mock_dir})
target_link_libraries(mock_client PRIVATE mock_cuda lw_base)

lw_test(inject SOURCES test_inject.c USES lw_cuda_headers lw_profile test_support NEEDS lanewise mock_client program_twin_hard.ptx)
if(TARGET test_inject)
    target_compile_definitions(test_inject PRIVATE MOCK_DIR="${mock_dir}")
endif()

# `cmake --build build --target check-gpu` runs the checks that need a GPU.
set(LW_GPU_ARCH sm_90 CACHE STRING "The architecture that the GPU checks are built for")
set(hard ../twin/hard.cu)
lw_cuda_program(gpu_patterns SOURCES ../truth/patterns.cu FLAGS -O2 -arch=${LW_GPU_ARCH} -lineinfo)
lw_cuda_program(gpu_hard SOURCES ${hard} FLAGS -arch=${LW_GPU_ARCH} -lineinfo)
lw_cuda_program(gpu_hard_debug SOURCES ${hard} FLAGS -arch=${LW_GPU_ARCH} -G)
lw_cuda_program(gpu_hard_relocatable SOURCES ${hard} FLAGS -arch=${LW_GPU_ARCH} -lineinfo -rdc=true)
lw_cuda_program(gpu_reconvergence SOURCES ../exec/reconvergence.cu FLAGS -O2 -arch=${LW_GPU_ARCH} -lineinfo)
lw_cuda_program(gpu_hazards SOURCES hazards.cu FLAGS -arch=${LW_GPU_ARCH} -lineinfo)
lw_cuda_program(gpu_variables SOURCES variables.cu other_module.cu FLAGS -lineinfo)
lw_cuda_program(gpu_timeline SOURCES timeline.cu FLAGS -g -lineinfo)
string(REPLACE sm_ compute_ virtual_arch ${LW_GPU_ARCH})
lw_cuda_program(gpu_hazards_no_ptx SOURCES hazards.cu FLAGS -gencode arch=${virtual_arch},code=${LW_GPU_ARCH})

add_custom_target(gpu_programs DEPENDS program_gpu_patterns program_gpu_hard program_gpu_hard_debug
                  program_gpu_hard_relocatable program_gpu_reconvergence program_gpu_hazards program_gpu_hazards_no_ptx
                  program_gpu_variables program_gpu_timeline example_streams)
add_custom_target(check-gpu
    COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/check.py $<TARGET_FILE:lanewise> ${LW_PROGRAM_DIR}
    DEPENDS lanewise gpu_programs USES_TERMINAL VERBATIM)
