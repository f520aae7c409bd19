# Installs the libraries, the headers, a CMake package and a pkg-config file. All can be moved
# together afterwards.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set_target_properties(eddy_shared PROPERTIES EXPORT_NAME eddy VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
install(TARGETS eddy_static eddy_shared EXPORT eddy COMPONENT c
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE COMPONENT c)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/eddy)
install(EXPORT eddy NAMESPACE eddy:: FILE eddyConfig.cmake DESTINATION ${package_folder}
        COMPONENT c)
write_basic_package_version_file(eddyConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/eddyConfigVersion.cmake DESTINATION ${package_folder}
        COMPONENT c)

file(RELATIVE_PATH library_to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM system_libraries PREPEND -l REGEX "^[^-/]" OUTPUT_VARIABLE private_flags)
list(JOIN private_flags " " private_flags)
configure_file(cmake/eddy.pc.in eddy.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/eddy.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT c)
