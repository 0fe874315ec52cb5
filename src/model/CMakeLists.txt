lw_library(model USES lw_cache)
