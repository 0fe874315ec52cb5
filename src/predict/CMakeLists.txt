lw_library(predict USES lw_analysis lw_learn lw_report)
