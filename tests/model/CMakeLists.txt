foreach(name code time)
    lw_test(model_${name} SOURCES test_${name}.c specimen.c USES lw_model)
endforeach()
lw_test(predict SOURCES test_predict.c USES profile_fixture lw_profile lw_device test_support NEEDS lanewise)

set(mechanisms ${PROJECT_SOURCE_DIR}/bench/model/mechanisms)
lw_cuda_program(model_mechanisms SOURCES ${mechanisms}/main.cu ${mechanisms}/algorithms.cu ${mechanisms}/atomics.cu
                DEPENDS ${mechanisms}/cases.h FLAGS -O2 -arch=sm_90 -lineinfo)
if(NOT LW_SANITIZE) # its kernels are of full size, and take minutes there
    lw_test(model_hardware SOURCES test_hardware.c USES test_support m NEEDS lanewise program_model_mechanisms)
endif()
