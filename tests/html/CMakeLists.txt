lw_cuda_program(html_page SOURCES page.cu FLAGS -arch=sm_90 -g -lineinfo)
add_executable(large_profile large_profile.c)
set_target_properties(large_profile PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(large_profile PRIVATE lw_profile)
add_custom_target(html_tests DEPENDS lanewise large_profile program_check_cases program_html_page program_patterns)
add_dependencies(tests html_tests)

# Their Python, with Playwright and SARIF's schema, is the one that `scripts/setup.sh test` makes.
set(names page sarif)
if(NOT LW_SANITIZE) # where it would take a minute
    list(APPEND names large)
endif()
foreach(name ${names})
    add_test(NAME html_${name} COMMAND ${PROJECT_SOURCE_DIR}/.testers/bin/python -B test_${name}.py
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(html_${name} PROPERTIES TIMEOUT 600
                         ENVIRONMENT "LW_BUILD=${PROJECT_BINARY_DIR};LW_PROGRAMS=${LW_PROGRAM_DIR}")
endforeach()
