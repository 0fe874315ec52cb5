lw_library(model USES lw_device lw_record)
