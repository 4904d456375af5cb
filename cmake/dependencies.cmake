find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.74 REQUIRED COMPONENTS program_options)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl)
pkg_check_modules(crypto REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)

# Header-only: one file uses it, and a node is spared a shared library.
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
add_library(barostat_toml INTERFACE)
target_include_directories(barostat_toml SYSTEM INTERFACE ${TOML_INCLUDE_DIR})

# By file, because prometheus-cpp's CMake package demands every one of its libraries.
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)
add_library(barostat_prometheus INTERFACE)
target_link_libraries(barostat_prometheus INTERFACE ${PROMETHEUS_CORE})
