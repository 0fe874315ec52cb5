lw_test(forest SOURCES test_forest.c USES lw_learn)

add_executable(small_workload small_workload.c)
target_link_libraries(small_workload PRIVATE lw_train)
set_target_properties(small_workload PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
lw_test(train SOURCES test_train.c USES lw_train test_support NEEDS lanewise small_workload)

set(folder ${CMAKE_CURRENT_BINARY_DIR}/mock_card)
add_library(mock_card SHARED mock/card.c)
target_link_libraries(mock_card PRIVATE lw_cuda_headers)
target_compile_options(mock_card PRIVATE -Wno-unused-parameter)
set_target_properties(mock_card PROPERTIES OUTPUT_NAME cuda SOVERSION 1 C_VISIBILITY_PRESET default
                                           LIBRARY_OUTPUT_DIRECTORY ${folder})
add_custom_command(TARGET mock_card POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E create_symlink libcuda.so.1 ${folder}/libnvidia-ml.so.1)
lw_test(measure SOURCES test_measure.c USES lw_train test_support NEEDS lanewise mock_card)
if(TARGET test_measure)
    set_property(TEST measure APPEND PROPERTY ENVIRONMENT LD_LIBRARY_PATH=${folder})
endif()
