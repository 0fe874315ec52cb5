# The target `examples` builds the ladders as ${LW_PROGRAM_DIR}/examples/NAME.
add_custom_target(examples)
file(MAKE_DIRECTORY ${LW_PROGRAM_DIR}/examples)

# lw_example(NAME [flag...]). It is built as PTX alone, which every GPU from sm_75 up and the cpu engine can run.
function(lw_example name)
    set(program ${LW_PROGRAM_DIR}/examples/${name})
    add_custom_command(OUTPUT ${program}
        COMMAND ${LW_NVCC} -O2 -g -lineinfo -arch=compute_75 ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu ${ARGN} -o ${program}
        DEPENDS ${name}.cu ladder.h diffusion.h kernels COMMENT "nvcc examples/${name}" VERBATIM)
    add_custom_target(example_${name} DEPENDS ${program})
    add_dependencies(examples example_${name})
endfunction()

foreach(name hello errors vector_add layout transpose reduction histogram divergence precision occupancy streams)
    lw_example(${name})
endforeach()
foreach(name matmul skewed_sgemm diffusion)
    lw_example(${name} ${LW_USE_KERNELS})
endforeach()

find_package(PNG QUIET)
if(PNG_FOUND)
    lw_example(julia ${LW_USE_KERNELS} -I${PNG_PNG_INCLUDE_DIR} -Xlinker ${PNG_LIBRARY})
endif()

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
    list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
    list(TRANSFORM MPI_C_LIBRARIES PREPEND -Xlinker= OUTPUT_VARIABLE libraries)
    lw_example(diffusion_mpi -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX ${includes} ${libraries})
endif()
