lw_test(cache_parts SOURCES test_parts.c USES exec_rig)
lw_test(cache_launches SOURCES test_launches.c USES exec_rig)
if(TARGET test_cache_launches)
    add_test(NAME cache_launches_portable COMMAND test_cache_launches)
    set_tests_properties(cache_launches_portable PROPERTIES TIMEOUT 600
                         ENVIRONMENT "LANEWISE_SIMD=portable;LANEWISE_THREADS=3")
endif()

lw_cuda_program(cache_probes SOURCES probes.cu FLAGS -O2 -arch=sm_90 -lineinfo)
lw_test(cache_hardware SOURCES test_hardware.c USES test_support NEEDS lanewise program_cache_probes)
