# liblanewise_mpi.so is preloaded under both engines. It needs no MPI to build, and serves every implementation.
add_library(lanewise_mpi SHARED entries.c lookup.c recording.c)
target_link_libraries(lanewise_mpi PRIVATE lw_record Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(lanewise_mpi PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,defs)
lw_strict(lanewise_mpi)
