include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

lw_library(train USES lw_analysis lw_learn lw_measure)
file(GLOB kernel_headers CONFIGURE_DEPENDS workload/*.cuh workload/*.h)
lw_embed_kernels(lw_train workload_kernels workload/kernels.cu ${kernel_headers})
