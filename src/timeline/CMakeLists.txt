lw_library(timeline USES lw_profile lw_model)
