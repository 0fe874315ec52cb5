lw_library(diff USES lw_analysis lw_report)
