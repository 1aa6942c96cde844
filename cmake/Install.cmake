# The library, its headers, and the files for find_package and pkg-config.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/padless)
install(TARGETS padless EXPORT padless INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/padless TYPE INCLUDE)
# An exported NAME.cmake includes every NAME-*.cmake. Were it padless-config.cmake itself, it would
# run the version file among the consumer's variables.
install(EXPORT padless NAMESPACE padless:: FILE padless-targets.cmake DESTINATION ${package_dir})
file(CONFIGURE OUTPUT package/padless-config.cmake @ONLY CONTENT [[
include("${CMAKE_CURRENT_LIST_DIR}/padless-targets.cmake")
]])
# Source compatibility holds across major versions too.
write_basic_package_version_file(padless-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/padless-config.cmake
              ${PROJECT_BINARY_DIR}/padless-config-version.cmake DESTINATION ${package_dir})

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
