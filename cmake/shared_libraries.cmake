# The distribution's own libraries.
find_package(Boost 1.74 REQUIRED COMPONENTS program_options)
find_package(fmt REQUIRED)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.76)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
# By file, because prometheus-cpp's CMake package demands every one of its libraries.
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)

target_link_libraries(barostat_curl INTERFACE PkgConfig::curl)
target_link_libraries(barostat_fmt INTERFACE fmt::fmt)
target_link_libraries(barostat_prometheus INTERFACE ${PROMETHEUS_CORE})
target_link_libraries(barostat_yaml INTERFACE PkgConfig::yaml)
