lw_test(profile SOURCES test_profile.c fixture.c USES lw_report test_support)

lw_cuda_program(sites SOURCES sites.cu FLAGS -O2 -g -lineinfo -arch=compute_90)
lw_test(profile_history SOURCES test_history.c fixture.c USES lw_profile test_support NEEDS lanewise program_sites)
