# What `cmake --install` copies, and the Debian package that `cpack` makes of it.
include(CMakePackageConfigHelpers)

set(data ${CMAKE_INSTALL_DATADIR})
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/nnc)
set_target_properties(nnc nnc_compiler PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS nnc nnc_compiler nnc_runtime EXPORT nnc)
install(DIRECTORY include/ TYPE INCLUDE)

install(EXPORT nnc NAMESPACE nnc:: FILE nncTargets.cmake DESTINATION ${config_folder})
write_basic_package_version_file(nncConfigVersion.cmake COMPATIBILITY SameMinorVersion
                                 ARCH_INDEPENDENT)
install(FILES packaging/nncConfig.cmake cmake/AddNetwork.cmake
        ${PROJECT_BINARY_DIR}/nncConfigVersion.cmake DESTINATION ${config_folder})

# The pkg-config files find the rest from their own place, so any --prefix works.
function(nnc_install_pkg_config library description)
  file(RELATIVE_PATH include_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
       ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(packaging/library.pc.in ${library}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
nnc_install_pkg_config(nnc "${PROJECT_DESCRIPTION}")
nnc_install_pkg_config(nnrt "Opens networks that nnc compiled, and runs them over threads")

install(FILES packaging/nnc.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completion/nnc.bash RENAME nnc DESTINATION ${data}/bash-completion/completions)
install(DIRECTORY packaging/editors DESTINATION ${data}/nnc)
install(DIRECTORY docs examples TYPE DOC)
install(FILES README.md CHANGELOG.md TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The nnc project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "nnc states what a network costs as a formula, and compiles it to native code\nwith a proved bound on its error.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# Outputs that end in .a and .so are made by ar and cc.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "binutils, gcc | c-compiler, libc6-dev")
include(CPack)
