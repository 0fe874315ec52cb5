lw_library(timeline USES lw_analysis)
