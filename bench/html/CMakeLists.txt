add_custom_target(bench-html
    COMMAND ${CMAKE_COMMAND} -E env LW_BUILD=${PROJECT_BINARY_DIR} LW_PROGRAMS=${LW_PROGRAM_DIR}
            PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/html
            ${PROJECT_SOURCE_DIR}/.testers/bin/python -B ${CMAKE_CURRENT_SOURCE_DIR}/opening.py
    DEPENDS lanewise large_profile USES_TERMINAL VERBATIM)
add_dependencies(bench bench-html)
