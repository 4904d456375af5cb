# One program for every distribution. Only what packaging/check-portable allows stays shared, so
# the host goes on patching TLS. packaging/bundle fills the folder BAROSTAT_PORTABLE.

# Not -static-libgcc: Debian 12's needs glibc 2.35.
add_link_options(-static-libstdc++)

set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.74 REQUIRED COMPONENTS program_options)

find_library(YAML_ARCHIVE libyaml.a REQUIRED)
target_link_libraries(barostat_yaml INTERFACE ${YAML_ARCHIVE})

# Debian has no archives of these two. The headers are those of its -dev packages.
file(GLOB_RECURSE prometheus_sources ${BAROSTAT_PORTABLE}/prometheus-cpp/core/src/*.cc)
add_library(from_source STATIC ${BAROSTAT_PORTABLE}/fmtlib/src/format.cc ${prometheus_sources})
target_compile_options(from_source PRIVATE -w -DNDEBUG)
target_link_libraries(barostat_fmt INTERFACE from_source)
target_link_libraries(barostat_prometheus INTERFACE from_source)

# Debian's libcurl versions its symbols, and RHEL's and Fedora's do not. Empty functions ask for no
# version. Add only those that libcurl 7.76 has: any other must fail to link.
set(curl_functions
  easy_cleanup easy_escape easy_getinfo easy_init easy_option_by_id easy_perform easy_setopt
  easy_strerror free global_init multi_add_handle multi_cleanup multi_info_read multi_init
  multi_perform multi_poll multi_remove_handle multi_wakeup slist_append slist_free_all url
  url_cleanup url_get url_set)
list(TRANSFORM curl_functions REPLACE ".+" "void curl_\\0(void) {}\n")
file(WRITE ${PROJECT_BINARY_DIR}/curl_names.c ${curl_functions})
add_library(curl_names SHARED ${PROJECT_BINARY_DIR}/curl_names.c)
set_target_properties(curl_names PROPERTIES
  OUTPUT_NAME curl SOVERSION 4 LIBRARY_OUTPUT_DIRECTORY curl_names)
target_link_libraries(barostat_curl INTERFACE curl_names)
# Or a program in the build folder would load the empty functions.
set(CMAKE_SKIP_RPATH ON)
