find_package(GTest REQUIRED)

barostat_layer(test_support support PUBLIC barostat_base GTest::gtest PkgConfig::curl)
target_compile_definitions(barostat_test_support PRIVATE
  BAROSTAT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Test code spends its time in the compiler, not in running.
target_compile_options(barostat_test_support PUBLIC -O0)

# unit: in-process. daemon: the real program, with no cluster. cluster: with a real control plane.
foreach(suite unit daemon cluster)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  if(sources)
    add_executable(${suite}_tests ${sources})
    target_link_libraries(${suite}_tests PRIVATE
      barostat_test_support barostat_daemon barostat_explain GTest::gtest_main)
    add_test(NAME ${suite} COMMAND ${suite}_tests)
  endif()
endforeach()

include(fuzz/targets.cmake OPTIONAL)
include(bench/targets.cmake OPTIONAL)
