# The table is compiled in, so that the program and its libraries work wherever they are copied.
set(table ${PROJECT_SOURCE_DIR}/data/devices.csv)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
file(READ ${table} bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
file(CONFIGURE OUTPUT devices.inc CONTENT "${bytes}\n")

lw_library(device USES lw_base)
target_include_directories(lw_device PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
