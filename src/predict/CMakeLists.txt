lw_library(predict USES lw_analysis)
