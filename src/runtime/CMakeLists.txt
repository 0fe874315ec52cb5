# liblanewise_runtime.so is the virtual GPU, and liblanewise_audit.so leads NVIDIA's runtime to it.
# lanewise-driver/ holds the libraries that stand in for NVIDIA's driver and shared runtimes.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/entry/(audit|stand_in)\\.c$")
add_library(lanewise_engine SHARED ${sources})
set_target_properties(lanewise_engine PROPERTIES OUTPUT_NAME lanewise_runtime)
target_link_libraries(lanewise_engine PRIVATE lw_cuda_headers lw_exec lw_model lw_nvtx lw_symbol lw_toolchain)
target_link_options(lanewise_engine PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,defs)
lw_strict(lanewise_engine)

# The loader's own namespace cannot hold a sanitizer's runtime.
add_library(lanewise_audit SHARED entry/audit.c)
target_compile_options(lanewise_audit PRIVATE -fno-sanitize=all)
target_link_options(lanewise_audit PRIVATE -fno-sanitize=all)
lw_strict(lanewise_audit)

set(stand_ins ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/lanewise-driver)

# stand_in(TARGET NAME VERSION): the library libNAME.so.VERSION.
function(stand_in target name version)
    add_library(${target} SHARED entry/stand_in.c)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${version}
        LIBRARY_OUTPUT_DIRECTORY ${stand_ins} BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/..")
    target_link_libraries(${target} PRIVATE lanewise_engine)
    target_compile_options(${target} PRIVATE -fno-sanitize=all)
    lw_strict(${target})
endfunction()

stand_in(lanewise_cuda cuda 1)
file(MAKE_DIRECTORY ${stand_ins})
file(CREATE_LINK libcuda.so.1 ${stand_ins}/libcuda.so SYMBOLIC) # the name that some programs open
foreach(version 12 13)
    stand_in(lanewise_cudart${version} cudart ${version})
    target_compile_definitions(lanewise_cudart${version} PRIVATE STAND_IN_FOR=${version})
    # NVIDIA's symbols have the library's name as their version.
    target_link_options(lanewise_cudart${version} PRIVATE LINKER:--default-symver)
endforeach()

add_custom_target(lanewise_runtime ALL)
add_dependencies(lanewise_runtime lanewise_audit lanewise_cuda lanewise_cudart12 lanewise_cudart13)
