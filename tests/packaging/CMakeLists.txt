# A sanitized build needs its runtime beside it, and is never packaged.
if(NOT LW_SANITIZE AND NOT LW_SANITIZE_THREADS)
    lw_test(packaging SOURCES test_packaging.c USES test_support NEEDS installed program_check_cases)
endif()
lw_test(help SOURCES test_help.c USES test_support NEEDS lanewise)
