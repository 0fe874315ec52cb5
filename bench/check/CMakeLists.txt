lw_cuda_program(bench_check_kinds SOURCES kinds.cu FLAGS -arch=compute_90 -lineinfo)
add_custom_target(bench-check
    COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/cost.py $<TARGET_FILE:lanewise> ${LW_PROGRAM_DIR}/bench_check_kinds
    DEPENDS lanewise program_bench_check_kinds USES_TERMINAL VERBATIM)
