lw_library(record USES lw_base lw_ptx m)
