lw_library(base USES Threads::Threads m ${CMAKE_DL_LIBS})
