set(sources commands.c data.c device_code.c log.c model.c profile.c targets.c)

lw_test(fuzz SOURCES test_fuzz.c ${sources} USES lw_cli test_support)

if(LW_FUZZ)
    add_executable(fuzzer main.c ${sources})
    target_include_directories(fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_compile_definitions(fuzzer PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    target_link_libraries(fuzzer PRIVATE lw_cli)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
