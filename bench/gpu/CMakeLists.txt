find_library(LW_CUPTI NAMES cupti libcupti.so.13 PATHS ${LW_CUDA_ROOT} ${LW_CUDA_ROOT}/extras/CUPTI
             PATH_SUFFIXES lib64 lib NO_DEFAULT_PATH)
if(NOT TARGET lanewise_inject OR NOT LW_CUPTI)
    return()
endif()

lw_cuda_program(bench_patterns SOURCES ../../tests/truth/patterns.cu FLAGS -O2 -arch=native -lineinfo)
lw_cuda_program(bench_workloads SOURCES workloads.cu FLAGS -O2 -arch=native -lineinfo)
add_library(bare_cupti MODULE bare_cupti.c)
set_target_properties(bare_cupti PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(bare_cupti PRIVATE lw_cuda_headers ${LW_CUPTI})

set(lanewise --lanewise $<TARGET_FILE:lanewise>)
set(workloads ${LW_PROGRAM_DIR}/bench_workloads)
add_custom_target(bench-gpu-engine
    COMMAND python3 -B sampling.py ${lanewise} ${workloads}
    COMMAND python3 -B times.py ${lanewise} ${workloads} $<TARGET_FILE:bare_cupti>
    COMMAND python3 -B launches.py ${lanewise} ${workloads} $<TARGET_FILE:bare_cupti>
    COMMAND python3 -B whole_process.py ${lanewise} ${LW_PROGRAM_DIR}/bench_patterns
    COMMAND python3 -B pytorch.py ${lanewise}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS lanewise bare_cupti program_bench_patterns program_bench_workloads USES_TERMINAL VERBATIM)
