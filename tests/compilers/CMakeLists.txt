set(fake_dir ${PROJECT_BINARY_DIR}/tests/compilers)
add_library(fake_nvrtc SHARED fake_nvrtc.c)
set_target_properties(fake_nvrtc PROPERTIES OUTPUT_NAME nvrtc LIBRARY_OUTPUT_DIRECTORY ${fake_dir}
                      C_VISIBILITY_PRESET default)
add_executable(compilers_client client.c)
set_target_properties(compilers_client PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${fake_dir})
target_link_libraries(compilers_client PRIVATE ${CMAKE_DL_LIBS})

lw_test(compilers SOURCES test_compilers.c USES test_support NEEDS lanewise fake_nvrtc compilers_client)
