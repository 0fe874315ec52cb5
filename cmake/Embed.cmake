include_guard()

# lw_embed(TARGET NAME file...): compiles the files into the target, as `const EmbeddedFile NAME[]` of device/files.h.
function(lw_embed target name)
    set(source "#include \"device/files.h\"\n")
    set(rows "")
    foreach(path ${ARGN})
        get_filename_component(file ${path} NAME)
        string(MAKE_C_IDENTIFIER "${name}_${file}" id)
        string(APPEND source "extern const char ${id}[], ${id}_end[];\n"
               "__asm__(\".pushsection .rodata\\n${id}: .incbin \\\"${path}\\\"\\n${id}_end: .byte 0\\n.popsection\");\n")
        string(APPEND rows "{\"${file}\", ${id}, ${id}_end}, ")
    endforeach()
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
    file(GENERATE OUTPUT ${output} CONTENT "${source}const EmbeddedFile ${name}[] = {${rows}{0}};\n")
    set_source_files_properties(${output} PROPERTIES OBJECT_DEPENDS "${ARGN}")
    target_sources(${target} PRIVATE ${output})
endfunction()

# lw_embed_kernels(TARGET NAME SOURCE header...): the same for a CUDA file's PTX. It is for the oldest architecture, and
# the driver compiles it for whatever GPU it has.
function(lw_embed_kernels target name source)
    set(ptx ${CMAKE_CURRENT_BINARY_DIR}/${name}.ptx)
    add_custom_command(OUTPUT ${ptx} COMMAND ${LW_NVCC} -ptx -arch=compute_75 ${source} -o ${ptx}
        DEPENDS ${source} ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMENT "nvcc ${name}" VERBATIM)
    lw_embed(${target} ${name} ${ptx})
endfunction()
