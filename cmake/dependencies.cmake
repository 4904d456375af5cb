find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(crypto REQUIRED IMPORTED_TARGET libcrypto)

# Header-only: one file uses it, and a node is spared a shared library.
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
add_library(barostat_toml INTERFACE)
target_include_directories(barostat_toml SYSTEM INTERFACE ${TOML_INCLUDE_DIR})

# Either file gives Boost, and fills these.
foreach(library curl fmt prometheus yaml)
  add_library(barostat_${library} INTERFACE)
endforeach()
if(BAROSTAT_PORTABLE)
  include(${CMAKE_CURRENT_LIST_DIR}/portable_libraries.cmake)
else()
  include(${CMAKE_CURRENT_LIST_DIR}/shared_libraries.cmake)
endif()
