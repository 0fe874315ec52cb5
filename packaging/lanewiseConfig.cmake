# find_package(lanewise) gives lanewise::kernels, lanewise::kernels_static, and the program as lanewise::lanewise.

if(TARGET lanewise::kernels)
    return()
endif()
include(CMakeFindDependencyMacro)
find_dependency(CUDAToolkit)

get_filename_component(_lanewise "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)

add_library(lanewise::kernels SHARED IMPORTED)
set_target_properties(lanewise::kernels PROPERTIES
    IMPORTED_LOCATION "${_lanewise}/lib/liblanewise_kernels.so"
    IMPORTED_SONAME liblanewise_kernels.so
    INTERFACE_INCLUDE_DIRECTORIES "${_lanewise}/include;${CUDAToolkit_INCLUDE_DIRS}")

add_library(lanewise::kernels_static STATIC IMPORTED)
set_target_properties(lanewise::kernels_static PROPERTIES
    IMPORTED_LOCATION "${_lanewise}/lib/liblanewise_kernels.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_lanewise}/include"
    INTERFACE_LINK_LIBRARIES "CUDA::cudart_static;stdc++;m")

add_executable(lanewise::lanewise IMPORTED)
set_target_properties(lanewise::lanewise PROPERTIES IMPORTED_LOCATION "${_lanewise}/bin/lanewise")

unset(_lanewise)
