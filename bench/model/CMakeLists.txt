file(GLOB sources CONFIGURE_DEPENDS mechanisms/*.cu)
lw_cuda_program(mechanisms SOURCES ${sources} DEPENDS mechanisms/cases.h FLAGS -O2 -arch=sm_90 -lineinfo)

add_executable(bench_predict_speed speed.c)
target_link_libraries(bench_predict_speed PRIVATE lw_predict)
lw_strict(bench_predict_speed)
