include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

lw_library(measure USES lw_device lw_cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
lw_embed_kernels(lw_measure microbenchmarks kernels.cu shapes.h)
