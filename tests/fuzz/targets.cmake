set(fuzz_targets fuzz/host_targets.cpp fuzz/recording_target.cpp fuzz/value_targets.cpp
  fuzz/watch_target.cpp)

add_executable(fuzz_replay fuzz/replay_main.cpp ${fuzz_targets})
target_compile_options(fuzz_replay PRIVATE -O0)
target_link_libraries(fuzz_replay PRIVATE barostat_replay)
add_test(NAME fuzz_corpus COMMAND fuzz_replay ${CMAKE_CURRENT_LIST_DIR}/corpus)

# For tests/fuzz/run. Of the upper layers only the parsers are compiled, which saves minutes.
if(BAROSTAT_SANITIZE MATCHES fuzzer)
  set(parsers agent/client/kubernetes/refusal.cpp agent/client/kubernetes/watch_event.cpp
    agent/config/threshold_layer.cpp agent/config/values.cpp agent/replay/player.cpp
    agent/store/rule_state.cpp agent/store/thresholds_file.cpp agent/config/state_folder.cpp
    probes/cni_config.cpp probes/mountinfo.cpp probes/pod_counters.cpp probes/proc_text.cpp)
  list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/)
  add_executable(fuzzer fuzz/fuzzer_main.cpp ${fuzz_targets} ${parsers})
  target_link_libraries(fuzzer PRIVATE barostat_policy)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
