lw_cuda_program(scenes SOURCES scenes.cu FLAGS -arch=sm_90 -lineinfo)
lw_cuda_program(scenes_without_ptx SOURCES scenes.cu FLAGS -gencode arch=compute_90,code=sm_90)

set(project ${CMAKE_CURRENT_SOURCE_DIR}/two_libraries)
add_custom_command(OUTPUT ${LW_PROGRAM_DIR}/two_libraries/app
    COMMAND ${CMAKE_COMMAND} -S ${project} -B ${LW_PROGRAM_DIR}/two_libraries -G ${CMAKE_GENERATOR}
            -DCMAKE_CUDA_COMPILER=${LW_NVCC} -Wno-dev --log-level=WARNING
    COMMAND ${CMAKE_COMMAND} --build ${LW_PROGRAM_DIR}/two_libraries
    COMMAND ${CMAKE_COMMAND} -E touch_nocreate ${LW_PROGRAM_DIR}/two_libraries/app
    DEPENDS ${project}/CMakeLists.txt ${project}/app.cu ${project}/first.cu ${project}/second.cu VERBATIM)
add_custom_target(program_two_libraries DEPENDS ${LW_PROGRAM_DIR}/two_libraries/app)

# A stand-in for NVIDIA's driver, to test how a GPU is looked for.
add_library(mock_driver SHARED mock_driver.c)
target_link_libraries(mock_driver PRIVATE lw_cuda_headers)
set_target_properties(mock_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 C_VISIBILITY_PRESET default
                                             LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mock_driver)

lw_test(cli_commands SOURCES test_commands.c USES test_support NEEDS lanewise mock_driver)
lw_test(cli_run SOURCES test_run.c USES test_support NEEDS lanewise program_scenes program_two_libraries)
lw_test(cli_bad_input SOURCES test_bad_input.c USES test_support NEEDS lanewise program_scenes program_scenes_without_ptx)

add_library(faults MODULE faults/faults.c)
target_compile_options(faults PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(faults PRIVATE -fno-sanitize=all)
target_link_libraries(faults PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(faults PROPERTIES C_VISIBILITY_PRESET default)
lw_test(cli_survival SOURCES test_survival.c USES test_support NEEDS lanewise program_scenes faults)
if(TARGET test_cli_survival)
    target_compile_definitions(test_cli_survival PRIVATE FAULTS="$<TARGET_FILE:faults>")
endif()
lw_test(cli_stranger SOURCES test_stranger.c USES profile_fixture lw_profile test_support NEEDS lanewise)
