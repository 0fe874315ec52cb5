lw_cuda_program(advice_pairs SOURCES pairs.cu FLAGS -O2 -arch=sm_90 -lineinfo DEPENDS harness.h)
