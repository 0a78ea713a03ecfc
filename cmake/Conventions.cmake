# Flags and helpers that every target shares.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# Contraction is off so that host arithmetic gives the same bits on every processor.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off)
# The linker drops what a program does not use of a folder.
add_compile_options(-ffunction-sections -fdata-sections)
if(APPLE)
  add_link_options(LINKER:-dead_strip)
else()
  add_link_options(LINKER:--gc-sections)
endif()
if(CAMBER_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()
if(CAMBER_SANITIZE)
  add_compile_options(-fsanitize=${CAMBER_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${CAMBER_SANITIZE})
endif()

# Builds every source under the calling folder into the static library camber_<name>.
function(camber_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(camber_${name} STATIC ${sources})
  target_include_directories(camber_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(camber_${name} PUBLIC ${ARGN})
endfunction()
