foreach(version old new)
    lw_cuda_program(diff_${version} SOURCES ${version}/app.cu DEPENDS scenes.cuh
                    FLAGS -arch=sm_90 -lineinfo --extended-lambda)
endforeach()
foreach(name diff sweep)
    lw_test(${name} SOURCES test_${name}.c USES profile_fixture lw_profile lw_device test_support
            NEEDS lanewise program_diff_old program_diff_new)
endforeach()
