find_package(SQLite3 3.31 REQUIRED)
find_path(LW_LIBDW_HEADERS elfutils/libdw.h REQUIRED) # the library itself is loaded at run time, if it is there

lw_library(profile USES lw_record lw_symbol SQLite::SQLite3 ${CMAKE_DL_LIBS})
target_include_directories(lw_profile SYSTEM PRIVATE ${LW_LIBDW_HEADERS})
