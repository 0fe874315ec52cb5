include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

lw_library(device USES lw_base m)

# These are compiled in, so that the program and its libraries work wherever they are copied.
file(GLOB calibrations CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/data/calibrations/*.calibration)
lw_embed(lw_device shipped_table ${PROJECT_SOURCE_DIR}/data/devices.csv)
lw_embed(lw_device shipped_calibrations ${calibrations})
