include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

# PTX for the oldest architecture, which the driver compiles for whatever GPU it has.
set(ptx ${CMAKE_CURRENT_BINARY_DIR}/kernels.ptx)
add_custom_command(OUTPUT ${ptx} COMMAND ${LW_NVCC} -ptx -arch=compute_75 kernels.cu -o ${ptx}
    DEPENDS kernels.cu shapes.h WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMENT "nvcc microbenchmarks" VERBATIM)

lw_library(measure SOURCES driver.c measure.c rig.c sensor.c USES lw_device lw_cuda_headers ${CMAKE_DL_LIBS})
lw_embed(lw_measure microbenchmarks ${ptx})
