cmake_minimum_required(VERSION 3.20)
project(barostat VERSION 0.3.0 LANGUAGES C CXX)

option(BAROSTAT_WERROR "Treat compiler warnings as errors" OFF)
option(BAROSTAT_ASSERTIONS "Check the standard library's preconditions" OFF)
option(BUILD_TESTING "Build the tests and benchmarks" OFF)
set(BAROSTAT_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")
set(BAROSTAT_PORTABLE "" CACHE PATH "A folder from packaging/bundle: link most libraries in")

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)

# One target a layer, and each names only the layers below it.
barostat_layer(base agent/base
  PUBLIC barostat_fmt Threads::Threads PRIVATE nlohmann_json::nlohmann_json barostat_yaml)
barostat_layer(probes probes PUBLIC barostat_base)
barostat_layer(model agent/model PUBLIC barostat_base)
barostat_layer(policy agent/policy PUBLIC barostat_model)
barostat_layer(explain agent/explain PUBLIC barostat_model)
barostat_layer(client agent/client PUBLIC barostat_model PRIVATE barostat_curl PkgConfig::crypto)
barostat_layer(config agent/config
  PUBLIC barostat_policy barostat_probes PRIVATE Boost::program_options barostat_toml)
barostat_layer(killing agent/killing PUBLIC barostat_probes)
barostat_layer(sampling agent/sampling PUBLIC barostat_config)
barostat_layer(cluster agent/cluster PUBLIC barostat_config barostat_client)
barostat_layer(store agent/store PUBLIC barostat_config barostat_client)
barostat_layer(replay agent/replay PUBLIC barostat_store)
barostat_layer(setup agent/setup PUBLIC barostat_cluster)
barostat_layer(daemon agent/daemon
  PUBLIC barostat_sampling barostat_killing barostat_cluster barostat_replay barostat_prometheus
  PRIVATE PkgConfig::systemd Boost::boost)
# Asio's headers are heavy, and ThreadSanitizer refuses its fences, which one thread does not need.
set_source_files_properties(agent/daemon/metrics_port.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS BOOST_ASIO_DISABLE_FENCED_BLOCK)
# When it optimises, GCC 12 sees uninitialised strings in a std::variant that a lambda has captured.
target_compile_options(barostat_daemon PRIVATE
  $<$<AND:$<CXX_COMPILER_ID:GNU>,$<NOT:$<CONFIG:Debug>>>:-Wno-maybe-uninitialized>)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS agent/cli/*.cpp)
add_executable(barostat ${cli_sources})
target_link_libraries(barostat PRIVATE barostat_daemon barostat_setup barostat_explain
  Boost::program_options)
set_property(SOURCE agent/base/version.cpp PROPERTY
  COMPILE_DEFINITIONS BAROSTAT_VERSION="${PROJECT_VERSION}")

# The daemon locks all of the program in memory, and these layers spend their time waiting.
foreach(target barostat barostat_client barostat_config barostat_cluster barostat_store
    barostat_sampling barostat_setup barostat_daemon)
  target_compile_options(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Os>)
endforeach()

include(packaging/install.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
