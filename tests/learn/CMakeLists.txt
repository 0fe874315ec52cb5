lw_test(forest SOURCES test_forest.c USES lw_learn)
