lw_library(twin USES lw_record m)
