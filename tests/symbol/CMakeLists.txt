lw_test(shorten SOURCES test_shorten.c USES lw_symbol)
