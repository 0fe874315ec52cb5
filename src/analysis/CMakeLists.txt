lw_library(analysis USES lw_model lw_profile)
