file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main[.]c$")
add_library(lw_cli OBJECT ${sources})
target_link_libraries(lw_cli PUBLIC lw_cuda_headers lw_device lw_output lw_profile lw_ptx lw_report lw_symbol
                                    lw_toolchain)
foreach(part diff findings html learn measure predict timeline train)
    if(TARGET lw_${part})
        target_link_libraries(lw_cli PUBLIC lw_${part})
    endif()
endforeach()
lw_strict(lw_cli)

add_executable(lanewise main.c)
target_link_libraries(lanewise PRIVATE lw_cli)
lw_strict(lanewise)

# Building the program builds the engines that it loads.
add_dependencies(lanewise lanewise_compilers lanewise_runtime lanewise_mpi)
if(TARGET lanewise_inject)
    add_dependencies(lanewise lanewise_inject)
endif()

if(LW_SANITIZE)
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
                    OUTPUT_VARIABLE asan_library OUTPUT_STRIP_TRAILING_WHITESPACE)
    set_source_files_properties(workspace.c PROPERTIES COMPILE_DEFINITIONS LW_ASAN_LIBRARY="${asan_library}")
endif()
