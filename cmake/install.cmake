# What `make install` and `make package` lay down. pz finds its own libraries by a relative path, so
# the tree works under any prefix and can be moved.
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "")
include(GNUInstallDirs)

set(private_libdir ${CMAKE_INSTALL_LIBDIR}/pz)
file(RELATIVE_PATH bin_to_lib /${CMAKE_INSTALL_BINDIR} /${private_libdir})
file(REAL_PATH "${PZ_DUCKDB_DIR}/libduckdb.so" duckdb_library)

# The build folder has the same layout. Otherwise CMake pads the path, to rewrite it on install, with
# an empty entry, and that loads libraries from the current folder.
set_target_properties(pz PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}" BUILD_WITH_INSTALL_RPATH ON
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${private_libdir})
file(CREATE_LINK "${duckdb_library}" ${PROJECT_BINARY_DIR}/${private_libdir}/libduckdb.so SYMBOLIC)
file(CREATE_LINK ${CMAKE_INSTALL_BINDIR}/pz ${PROJECT_BINARY_DIR}/pz SYMBOLIC)

install(TARGETS pz)
install(FILES "${duckdb_library}" DESTINATION ${private_libdir} RENAME libduckdb.so)
install(FILES "${PZ_DUCKDB_DIR}/LICENSE" TYPE DOC RENAME LICENSE.duckdb OPTIONAL)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)

# Installs what a program prints, as the file `path` under the data folder.
function(install_output path program)
  get_filename_component(folder ${path} DIRECTORY)
  get_filename_component(name ${path} NAME)
  set(output ${PROJECT_BINARY_DIR}/generated/${name})
  list(JOIN ARGN " " arguments)
  install(CODE "file(MAKE_DIRECTORY \"${PROJECT_BINARY_DIR}/generated\")
                execute_process(COMMAND \"$<TARGET_FILE:${program}>\" ${arguments}
                                OUTPUT_FILE \"${output}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${output} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder})
endfunction()

install_output(bash-completion/completions/pz pz completion bash)
install_output(zsh/site-functions/_pz pz completion zsh)
install_output(fish/vendor_completions.d/pz.fish pz completion fish)
install_output(man/man1/pz.1 pz-docs --man)
foreach(name project connections sidecar task)
  install_output(pz/schemas/${name}.json pz-docs --schema ${name})
endforeach()

# The tarball cannot ask for packages, so it has the two libraries that few machines have.
function(bundle library soname package)
  find_library(${library}_path ${library} REQUIRED)
  file(REAL_PATH ${${library}_path} path)
  install(FILES ${path} DESTINATION ${private_libdir} RENAME ${soname}
          COMPONENT bundled EXCLUDE_FROM_ALL)
  install(FILES /usr/share/doc/${package}/copyright TYPE DOC RENAME LICENSE.lib${library} OPTIONAL
          COMPONENT bundled EXCLUDE_FROM_ALL)
endfunction()
bundle(yaml libyaml-0.so.2 libyaml-0-2)
bundle(utf8proc libutf8proc.so.2 libutf8proc2)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/package.cmake)
set(CPACK_PACKAGE_FILE_NAME pz-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "move and reshape data, with SQL projects or YAML tasks")
set(CPACK_PACKAGE_DESCRIPTION "pz moves data between files, databases, APIs and Delta Lake. A value
arrives exactly or the run fails, and a crash loses and doubles nothing.")
set(CPACK_STRIP_FILES ON)
set(CPACK_THREADS 0)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "the pz authors")
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# io/library.h loads these on first use, so pz runs without those of connectors that it never meets.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, libcurl4, libexpat1, liblz4-1, libmariadb3, \
libmicrohttpd12, libnghttp2-14, libpq5, libsqlite3-0, libssh2-1, libsybdb5, libzip4")
include(CPack)
