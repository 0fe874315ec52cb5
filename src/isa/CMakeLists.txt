set(whole_warp fragment.c matrix.c matrix_move.c product.c sampler.c texel.c texture.c video.c)
lw_library(isa USES lw_ptx
    SOURCES async.c atomic.c bitwise.c cluster.c collective.c compare.c convert.c cube.c decoder.c floating.c handle.c
            integer.c isa.c mbarrier.c mipmap.c number.c scalar.c surface.c ${whole_warp})
# .f64 arithmetic runs in the instruction's rounding mode.
set_source_files_properties(floating.c number.c PROPERTIES COMPILE_OPTIONS -frounding-math)
if(NOT LW_SANITIZE AND NOT LW_SANITIZE_THREADS)
    set_source_files_properties(${whole_warp} PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math")
endif()
