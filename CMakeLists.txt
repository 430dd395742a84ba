cmake_minimum_required(VERSION 3.25)
project(pz VERSION 1.0.0 LANGUAGES C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")

set(PZ_DUCKDB_DIR "${CMAKE_SOURCE_DIR}/.deps/duckdb" CACHE PATH
    "Folder that holds libduckdb.so and duckdb.h")
set(PZ_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")
option(PZ_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers -ffile-prefix-map=${CMAKE_SOURCE_DIR}/=)
if(PZ_SANITIZE)
  add_compile_options(-fsanitize=${PZ_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options(-O1 -g1) # as the sanitizers advise, and quicker to build
  add_link_options(-fsanitize=${PZ_SANITIZE})
endif()
if(PZ_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET yaml-0.1 libutf8proc libcrypto zlib libzstd libpcre2-8)
# Only their headers: io/library.h loads them on first use.
pkg_check_modules(LAZY_LIBS REQUIRED libcurl libpq libmariadb sqlite3 libssh2 libzip expat
                  libnghttp2 libssl liblz4 libmicrohttpd)

add_library(duckdb SHARED IMPORTED)
set_target_properties(duckdb PROPERTIES
  IMPORTED_LOCATION "${PZ_DUCKDB_DIR}/libduckdb.so"
  INTERFACE_INCLUDE_DIRECTORIES "${PZ_DUCKDB_DIR}")

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/cli/")
add_library(pzcore STATIC ${core_sources})
target_include_directories(pzcore PUBLIC src)
target_include_directories(pzcore SYSTEM PUBLIC ${LAZY_LIBS_INCLUDE_DIRS})
target_compile_definitions(pzcore PUBLIC PZ_VERSION="${PROJECT_VERSION}")
target_link_libraries(pzcore PUBLIC duckdb PkgConfig::LIBS Threads::Threads m ${CMAKE_DL_LIBS})

include(cmake/embedded.cmake)
add_subdirectory(src/cli)
include(cmake/install.cmake)

# pz with fault points that act, and a connector that misbehaves on request.
file(GLOB test_support CONFIGURE_DEPENDS tests/support/*.c)
add_executable(pz-testing EXCLUDE_FROM_ALL src/cli/main.c ${test_support})
target_link_libraries(pz-testing pzcli)

# Building pz alone does not need cmocka; without it there is no unit-tests target to ask for.
pkg_check_modules(CMOCKA QUIET IMPORTED_TARGET cmocka)
if(CMOCKA_FOUND)
  file(GLOB unit_tests CONFIGURE_DEPENDS tests/unit/test_*.c)
  add_custom_target(unit-tests DEPENDS pz-testing)
  foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${name} pzcore PkgConfig::CMOCKA)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit)
    add_dependencies(unit-tests ${name})
  endforeach()
endif()

# Every build can compile the fuzzers, so both compilers and clang-tidy see them.
file(GLOB fuzzers CONFIGURE_DEPENDS tests/fuzz/fuzz_*.c)
add_library(fuzz-objects OBJECT EXCLUDE_FROM_ALL ${fuzzers})
target_link_libraries(fuzz-objects pzcore)

if(PZ_FUZZ)
  add_custom_target(fuzzers)
  foreach(source ${fuzzers})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${name} pzcore -fsanitize=fuzzer)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY fuzz)
    add_dependencies(fuzzers ${name})
  endforeach()
endif()
