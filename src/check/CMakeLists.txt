lw_library(check USES lw_base lw_record)
