add_library(power_meter MODULE EXCLUDE_FROM_ALL meter.c)
target_link_libraries(power_meter PRIVATE lw_train)
lw_strict(power_meter)
