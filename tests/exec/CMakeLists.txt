add_library(exec_rig STATIC rig.c)
target_include_directories(exec_rig PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(exec_rig PUBLIC lw_exec)

foreach(topic calls faults waiting random_access random_flow random_hosts)
    lw_test(exec_${topic} SOURCES test_${topic}.c USES exec_rig)
endforeach()

# Counts and results depend on neither the vector code nor the number of host threads.
foreach(topic random_access random_flow waiting)
    foreach(setting avx2:3 portable:1)
        string(REPLACE ":" ";" setting ${setting})
        list(GET setting 0 simd)
        list(GET setting 1 threads)
        if(TARGET test_exec_${topic})
            add_test(NAME exec_${topic}_${simd} COMMAND test_exec_${topic})
            set_tests_properties(exec_${topic}_${simd} PROPERTIES TIMEOUT 600
                                 ENVIRONMENT "LANEWISE_SIMD=${simd};LANEWISE_THREADS=${threads}")
        endif()
    endforeach()
endforeach()

lw_cuda_program(reconvergence SOURCES reconvergence.cu FLAGS -O2 -arch=sm_90 -lineinfo)
lw_test(exec_reconvergence SOURCES test_reconvergence.c USES test_support NEEDS lanewise program_reconvergence)
