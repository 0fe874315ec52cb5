lw_library(advice USES lw_profile lw_model)
