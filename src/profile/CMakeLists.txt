find_package(SQLite3 3.31 REQUIRED)

lw_library(profile USES lw_record lw_symbol SQLite::SQLite3)
