find_library(LW_JANSSON jansson REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM sources json_out.c terminal.c)

lw_library(output SOURCES json_out.c terminal.c USES lw_base ${LW_JANSSON})
lw_library(report SOURCES ${sources} USES lw_advice lw_output lw_timeline)
