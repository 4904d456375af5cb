find_package(GTest REQUIRED)
# The daemon tests only run the program, so one build of them serves the sanitizers' programs too.
set(BAROSTAT_DAEMON_TESTS daemon_tests CACHE STRING "That target, or its path in another build")

barostat_layer(test_support support PUBLIC barostat_probes GTest::gtest barostat_curl)
# Apart, since ccache cannot share this file between checkouts.
set_source_files_properties(support/temp_dir.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS BAROSTAT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Test code spends its time in the compiler, not in running.
target_compile_options(barostat_test_support PUBLIC -O0)

barostat_layer(simulation simulation PUBLIC barostat_policy)
# The simulations are the exception: under ASan they take minutes unless they are optimised.
if(BAROSTAT_SANITIZE MATCHES address)
  target_compile_options(barostat_simulation PRIVATE -O1)
  target_compile_options(barostat_policy PRIVATE -O1)
endif()

# unit: in-process. daemon: the real program, with no cluster. cluster: with a real control plane.
foreach(suite unit daemon cluster)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  add_executable(${suite}_tests ${sources})
  target_link_libraries(${suite}_tests PRIVATE
    barostat_test_support barostat_daemon barostat_setup barostat_explain GTest::gtest_main)
endforeach()

add_library(stepped_clock MODULE preload/stepped_clock.cpp)
add_dependencies(daemon_tests stepped_clock)
target_link_libraries(unit_tests PRIVATE barostat_simulation)
add_test(NAME unit COMMAND unit_tests)
# These mostly wait, so each runs as several parts side by side.
function(barostat_split_suite suite parts program)
  add_dependencies(${suite}_tests barostat)
  math(EXPR last "${parts} - 1")
  foreach(part RANGE ${last})
    add_test(NAME ${suite}_${part} COMMAND ${program})
    set_property(TEST ${suite}_${part} PROPERTY ENVIRONMENT BAROSTAT_BUILD_DIR=${PROJECT_BINARY_DIR}
      GTEST_TOTAL_SHARDS=${parts} GTEST_SHARD_INDEX=${part})
  endforeach()
endfunction()
barostat_split_suite(cluster 4 cluster_tests)
barostat_split_suite(daemon 8 ${BAROSTAT_DAEMON_TESTS})

include(fuzz/targets.cmake)
include(bench/targets.cmake)
