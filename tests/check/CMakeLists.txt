file(GLOB parts programs/*.h programs/*.cuh)
lw_cuda_program(check_cases SOURCES programs/cases.cu FLAGS -arch=compute_90 -lineinfo -g DEPENDS ${parts})
lw_cuda_program(check_cases_debug SOURCES programs/cases.cu FLAGS -arch=compute_90 -G -g DEPENDS ${parts})
lw_cuda_program(check_random_races SOURCES programs/random_races.cu DEPENDS programs/cases.h
                FLAGS -O2 -arch=compute_90 -lineinfo -I${PROJECT_SOURCE_DIR}/tests)

lw_test(check_cases SOURCES test_cases.c USES test_support
    NEEDS lanewise program_check_cases program_check_cases_debug program_check_random_races
          program_runtime_algorithms program_runtime_api)
lw_test(check_command SOURCES test_command.c USES test_support NEEDS lanewise program_check_cases)
lw_test(check_parts SOURCES test_parts.c USES lw_exec lw_findings)
