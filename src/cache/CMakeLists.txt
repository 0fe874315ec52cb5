lw_library(cache USES lw_record lw_device m)
