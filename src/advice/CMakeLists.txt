lw_library(advice USES lw_analysis)
