set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# Designated initialisers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
  -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
# The presets compile, and lint, several files as one: most of the time goes to standard headers.
# GCC then takes each file for a header, and warns of its file-local types.
if(CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endif()
if(BAROSTAT_WERROR)
  add_compile_options(-Werror)
endif()
if(BAROSTAT_ASSERTIONS)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()
if(BAROSTAT_SANITIZE)
  add_compile_options(-fsanitize=${BAROSTAT_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${BAROSTAT_SANITIZE})
endif()

# barostat_layer(NAME FOLDER [PUBLIC ...] [PRIVATE ...]): the library barostat_NAME.
# Its line in layers.txt, for .ci/check-layers, is its folder and then those that it may include.
file(WRITE ${PROJECT_BINARY_DIR}/layers.txt "")
function(barostat_layer name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(barostat_${name} STATIC ${sources})
  target_include_directories(barostat_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(barostat_${name} ${ARGN})

  set(reach ${folder})
  foreach(below IN LISTS ARGN)
    if(TARGET ${below} AND below MATCHES "^barostat_")
      get_target_property(its_reach ${below} BAROSTAT_REACH)
      if(its_reach)
        list(APPEND reach ${its_reach})
      endif()
    endif()
  endforeach()
  list(REMOVE_DUPLICATES reach)
  set_target_properties(barostat_${name} PROPERTIES BAROSTAT_REACH "${reach}")
  list(JOIN reach " " line)
  file(APPEND ${PROJECT_BINARY_DIR}/layers.txt "${line}\n")
endfunction()
