lw_cuda_program(timeline_scenes SOURCES scenes.cu FLAGS -g -lineinfo -arch=sm_90)

lw_test(timeline_analysis SOURCES test_analysis.c trace_check.c USES lw_report test_support)
lw_test(timeline_scenes SOURCES test_scenes.c trace_check.c USES lw_advice test_support
        NEEDS lanewise program_timeline_scenes example_streams)
