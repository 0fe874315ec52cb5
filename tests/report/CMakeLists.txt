lw_test(report SOURCES test_report.c USES profile_fixture lw_report test_support NEEDS lanewise)
