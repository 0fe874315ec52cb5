add_library(profile_fixture STATIC fixture.c)
target_include_directories(profile_fixture PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(profile_fixture PUBLIC lw_profile test_support)

lw_test(profile SOURCES test_profile.c USES profile_fixture lw_report test_support)

lw_cuda_program(sites SOURCES sites.cu FLAGS -O2 -g -lineinfo -arch=compute_90)
lw_test(profile_history SOURCES test_history.c USES profile_fixture lw_profile test_support NEEDS lanewise program_sites)
