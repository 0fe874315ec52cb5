lw_cuda_program(bench_launches SOURCES launches.cu FLAGS -g -lineinfo)
if(TARGET example_diffusion_mpi)
    set(job --mpi ${LW_PROGRAM_DIR}/examples/diffusion_mpi)
    set(job_target example_diffusion_mpi)
endif()
add_custom_target(bench-scale
    COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/scale.py $<TARGET_FILE:lanewise> ${LW_PROGRAM_DIR}/bench_launches ${job}
    DEPENDS lanewise program_bench_launches ${job_target} USES_TERMINAL VERBATIM)
