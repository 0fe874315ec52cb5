lw_library(findings USES lw_advice lw_check lw_output lw_profile lw_report lw_symbol)
