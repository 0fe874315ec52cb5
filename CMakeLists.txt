cmake_minimum_required(VERSION 3.18)
project(lanewise VERSION 0.1.0 LANGUAGES C)

option(LW_WERROR "Treat compiler warnings as errors" OFF)
option(LW_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(LW_SANITIZE_THREADS "Build with ThreadSanitizer, as tests/threads/run.sh does" OFF)
option(LW_FUZZ "Instrument for libFuzzer, as tests/fuzz/run.sh does" OFF)

include(cmake/Host.cmake)
include(cmake/Cuda.cmake)
enable_testing()

file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*/CMakeLists.txt)
list(REMOVE_ITEM parts src/cli/CMakeLists.txt) # it uses all the others, so it comes last
foreach(part ${parts} src/cli/CMakeLists.txt)
    get_filename_component(part ${part} DIRECTORY)
    add_subdirectory(${part})
endforeach()
add_subdirectory(kernels)
add_subdirectory(examples)
add_subdirectory(bench)
add_subdirectory(packaging)
add_subdirectory(tests EXCLUDE_FROM_ALL)
