lw_cuda_program(advice_pairs SOURCES pairs.cu FLAGS -O2 -arch=sm_90 -lineinfo DEPENDS harness.h)

add_custom_target(bench-gpu-advice
    COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/pairs.py --build ${PROJECT_BINARY_DIR}
            --profiles ${CMAKE_CURRENT_BINARY_DIR}/profiles
    COMMAND ${CMAKE_COMMAND} -E rm -r ${CMAKE_CURRENT_BINARY_DIR}/profiles
    DEPENDS lanewise program_advice_pairs USES_TERMINAL VERBATIM)
add_dependencies(bench-gpu bench-gpu-advice)
