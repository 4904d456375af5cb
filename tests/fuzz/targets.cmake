set(fuzz_targets fuzz/host_targets.cpp fuzz/recording_target.cpp fuzz/value_targets.cpp
  fuzz/watch_target.cpp)

add_executable(fuzz_replay fuzz/replay_main.cpp ${fuzz_targets})
target_compile_options(fuzz_replay PRIVATE -O0)
target_link_libraries(fuzz_replay PRIVATE barostat_replay)
add_test(NAME fuzz_corpus COMMAND fuzz_replay ${CMAKE_CURRENT_LIST_DIR}/corpus)

# For tests/fuzz/run.
if(BAROSTAT_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer fuzz/fuzzer_main.cpp ${fuzz_targets})
  target_link_libraries(fuzzer PRIVATE barostat_replay)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
