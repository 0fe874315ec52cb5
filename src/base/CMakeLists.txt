lw_library(base SOURCES alloc.c arena.c error.c file.c hash.c label.c map.c text.c USES Threads::Threads m ${CMAKE_DL_LIBS})
