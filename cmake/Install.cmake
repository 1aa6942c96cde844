# The library, its headers, and the files for find_package and pkg-config.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/padless)
install(TARGETS padless EXPORT padless)
install(DIRECTORY include/padless TYPE INCLUDE)
install(EXPORT padless NAMESPACE padless:: FILE padless-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(padless-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/padless-config-version.cmake DESTINATION ${package_dir})

# A static library's runtimes go into Libs, so that plain `pkg-config --libs` links a C program.
list(JOIN PADLESS_RUNTIME_LINK_FLAGS " " pc_runtimes)
if(BUILD_SHARED_LIBS)
  set(pc_runtimes "")
  set(pc_cflags -DPADLESS_SHARED)
endif()
set(pc_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${pc_dir}
           OUTPUT_VARIABLE pc_includedir)
configure_file(cmake/padless.pc.in padless.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/padless.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
