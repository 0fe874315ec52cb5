lw_library(analysis USES lw_cache lw_model lw_profile)
