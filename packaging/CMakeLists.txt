# What `make install` puts in place. Every file finds the others by a relative path, so the tree can be moved.

set(manual ${PROJECT_BINARY_DIR}/lanewise.1)
add_custom_command(OUTPUT ${manual}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manual.sh $<TARGET_FILE:lanewise> ${manual}
    DEPENDS lanewise manual.sh COMMENT "Writing the man page" VERBATIM)
add_custom_target(installed ALL DEPENDS ${manual})
add_dependencies(installed lanewise kernels)

install(TARGETS lanewise DESTINATION bin)
install(TARGETS lanewise_engine lanewise_audit lanewise_compilers lanewise_mpi DESTINATION lib/lanewise)
if(TARGET lanewise_inject)
    install(TARGETS lanewise_inject DESTINATION lib/lanewise)
endif()
install(TARGETS lanewise_cuda lanewise_cudart12 lanewise_cudart13 DESTINATION lib/lanewise/lanewise-driver)
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/lanewise-driver/libcuda.so DESTINATION lib/lanewise/lanewise-driver)

install(FILES ${manual} DESTINATION share/man/man1)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME lanewise)
install(FILES completion.zsh DESTINATION share/zsh/site-functions RENAME _lanewise)
install(FILES ../README.md ../LICENSE NOTICE DESTINATION share/doc/lanewise)
install(DIRECTORY ../docs ../examples DESTINATION share/doc/lanewise PATTERN CMakeLists.txt EXCLUDE)

# The kernel library.
include(CMakePackageConfigHelpers)
configure_file(lanewise-kernels.pc.in lanewise-kernels.pc @ONLY)
write_basic_package_version_file(lanewiseConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/liblanewise_kernels.so ${LW_KERNELS_ARCHIVE} DESTINATION lib)
install(DIRECTORY ../kernels/include/lanewise DESTINATION include)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/lanewise-kernels.pc DESTINATION lib/pkgconfig)
install(FILES lanewiseConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/lanewiseConfigVersion.cmake
        DESTINATION lib/cmake/lanewise)
