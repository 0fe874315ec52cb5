# The loader's own namespace cannot hold a sanitizer's runtime, so this does not link lw_base.
add_library(lanewise_compilers SHARED compilers.c ../base/hash.c)
target_compile_options(lanewise_compilers PRIVATE -fno-sanitize=all)
target_link_options(lanewise_compilers PRIVATE -fno-sanitize=all)
lw_strict(lanewise_compilers)
