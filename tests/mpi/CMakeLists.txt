lw_test(mpi_merge SOURCES test_merge.c USES profile_fixture lw_profile test_support)

find_package(MPI QUIET COMPONENTS C)
if(NOT MPI_C_FOUND OR NOT LW_CMOCKA)
    return()
endif()
list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
list(TRANSFORM MPI_C_LIBRARIES PREPEND -Xlinker= OUTPUT_VARIABLE libraries)
lw_cuda_program(ranks SOURCES ranks.cu FLAGS -g -arch=compute_90 -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX ${includes}
                                             ${libraries})

# MPI as Python and Fortran reach it: in a library that is opened late, and by Fortran's names and conventions.
add_library(mpi_plugin MODULE plugin.c)
target_link_libraries(mpi_plugin PRIVATE MPI::MPI_C)
add_executable(mpi_plugin_host plugin_host.c)
target_link_libraries(mpi_plugin_host PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(mpi_plugin mpi_plugin_host PROPERTIES C_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

lw_test(mpi_run SOURCES test_run.c USES profile_fixture lw_profile test_support NEEDS lanewise program_ranks mpi_plugin mpi_plugin_host)
target_compile_definitions(test_mpi_run PRIVATE MPIEXEC="${MPIEXEC_EXECUTABLE}")
