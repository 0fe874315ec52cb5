lw_library(toolchain USES lw_base)
set_source_files_properties(cupti.c PROPERTIES COMPILE_DEFINITIONS LW_CUDA_ROOT="${LW_CUDA_ROOT}")
