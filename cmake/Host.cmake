# Settings and helpers for the host code.

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g1") # assertions stay on
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include_directories(${PROJECT_SOURCE_DIR}/src)
add_compile_definitions(_GNU_SOURCE LW_VERSION="${PROJECT_VERSION}")
# The engine reproduces a GPU's arithmetic bit for bit, so the compiler must not fuse on its own.
add_compile_options(-Wall -Wextra -ffp-contract=off)
if(LW_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    # gcc 14 does not align its use-after-return frames for AVX-512.
    add_compile_options($<$<C_COMPILER_ID:GNU>:--param=asan-use-after-return=0>)
    add_link_options(-fsanitize=address,undefined)
endif()
if(LW_SANITIZE_THREADS)
    add_compile_options(-fsanitize=thread -O1)
    add_link_options(-fsanitize=thread)
endif()
if(LW_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(Threads REQUIRED)

include(CheckFunctionExists)
check_function_exists(gettid LW_HAS_GETTID)
if(NOT LW_HAS_GETTID)
    add_compile_options(-include ${PROJECT_SOURCE_DIR}/src/base/old_glibc.h)
endif()

# lw_strict(TARGET): the warnings that all product code is held to.
function(lw_strict target)
    target_compile_options(${target} PRIVATE -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                                             $<$<BOOL:${LW_WERROR}>:-Werror>)
endfunction()

# lw_library(NAME [SOURCES file...] [USES library...]): the static library lw_NAME, by default of the whole folder.
function(lw_library name)
    cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
    if(NOT ARG_SOURCES)
        file(GLOB_RECURSE ARG_SOURCES CONFIGURE_DEPENDS *.c)
    endif()
    add_library(lw_${name} STATIC ${ARG_SOURCES})
    target_link_libraries(lw_${name} PUBLIC ${ARG_USES})
    lw_strict(lw_${name})
endfunction()
