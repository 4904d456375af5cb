file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
add_executable(benchmarks EXCLUDE_FROM_ALL ${sources})
target_link_libraries(benchmarks PRIVATE barostat_test_support barostat_simulation barostat_daemon
  GTest::gtest_main)
add_dependencies(benchmarks barostat)
