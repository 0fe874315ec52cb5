# The vector folder is built once per kind of vector unit, and one build is chosen at run time.
set(vector_builds portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    if(NOT LW_SANITIZE_THREADS)
        list(APPEND vector_builds avx2 avx512)
    endif()
    set_source_files_properties(run/atomic.c PROPERTIES COMPILE_OPTIONS -mcx16)
    set(avx2_flags -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
    set(avx512_flags ${avx2_flags} -mavx512f -mavx512vl -mavx512bw -mavx512dq -mavx512cd -mprefer-vector-width=512)
endif()
if(LW_SANITIZE OR LW_SANITIZE_THREADS)
    set(sanitized ON)
    # Sanitized, the rows' arithmetic is ten times slower. The portable build checks the same text.
    set_source_files_properties(vector/arithmetic.c PROPERTIES COMPILE_OPTIONS
        "$<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:NAME>,lw_vector_portable>>:-fno-sanitize=all;-O3>")
endif()
foreach(build ${vector_builds})
    add_library(lw_vector_${build} OBJECT
        vector/arithmetic.c vector/control.c vector/local.c vector/locate.c vector/move.c
        vector/planning.c vector/rows.c vector/watch.c)
    target_compile_definitions(lw_vector_${build} PRIVATE VECTOR_BUILD=${build})
    target_compile_options(lw_vector_${build} PRIVATE ${${build}_flags} -fno-strict-aliasing -fno-math-errno
                           -fno-trapping-math -fno-stack-protector $<IF:$<BOOL:${sanitized}>,-O1,-O3>)
    lw_strict(lw_vector_${build})
    list(APPEND vector_objects $<TARGET_OBJECTS:lw_vector_${build}>)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.c check/*.c decode/*.c run/*.c)
lw_library(exec SOURCES ${sources} ${vector_objects} USES lw_check lw_symbol lw_cache lw_isa lw_ptx lw_record lw_device)
# Rows are read as integers and as floating-point numbers alike.
target_compile_options(lw_exec PRIVATE -fno-strict-aliasing)
