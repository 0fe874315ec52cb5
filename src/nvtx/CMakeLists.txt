lw_library(nvtx USES lw_record lw_cuda_headers)
