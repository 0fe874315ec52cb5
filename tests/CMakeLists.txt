find_library(LW_CMOCKA cmocka)
add_custom_target(tests)

# lw_test(NAME SOURCES file... [USES library...] [NEEDS target...]): a cmocka program, run by ctest as NAME.
function(lw_test name)
    cmake_parse_arguments(ARG "" "" "SOURCES;USES;NEEDS" ${ARGN})
    if(NOT LW_CMOCKA)
        return()
    endif()
    add_executable(test_${name} ${ARG_SOURCES})
    set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_compile_definitions(test_${name} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}"
        BUILD_DIR="${PROJECT_BINARY_DIR}" PROGRAM_DIR="${LW_PROGRAM_DIR}" NVCC="${LW_NVCC}")
    target_link_libraries(test_${name} PRIVATE ${ARG_USES} ${LW_CMOCKA})
    if(ARG_NEEDS)
        add_dependencies(test_${name} ${ARG_NEEDS})
    endif()
    add_dependencies(tests test_${name})
    add_test(NAME ${name} COMMAND test_${name})
    # The developer's own GPUs and calibrations must not count.
    set_property(TEST ${name} PROPERTY ENVIRONMENT LANEWISE_CONFIG=${PROJECT_BINARY_DIR}/tests/config)
    set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

lw_cuda_program(patterns SOURCES truth/patterns.cu FLAGS -O2 -arch=sm_90 -lineinfo)

file(GLOB areas CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(area ${areas})
    get_filename_component(area ${area} DIRECTORY)
    add_subdirectory(${area})
endforeach()
