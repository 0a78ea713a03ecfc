# The sources in this folder need only the runtime. The rest of the program is either full/ or runtime_only/.
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(camber ${sources})
set_target_properties(camber PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(camber PRIVATE camber_diff camber_tools camber_tinygrad CLI11::CLI11 nlohmann_json::nlohmann_json)
install(TARGETS camber)

# Every build knows this file, so that the linter does.
add_library(camber_refusals OBJECT EXCLUDE_FROM_ALL runtime_only/refusals.cpp)
target_link_libraries(camber_refusals PRIVATE camber_base)

if(CAMBER_BUILD_COMPILER)
  file(GLOB_RECURSE full_sources CONFIGURE_DEPENDS full/*.cpp)
  target_sources(camber PRIVATE ${full_sources})
  target_link_libraries(camber PRIVATE camber_demo camber_recorded_overlay camber_compiling_tools camber_route)
else()
  target_link_libraries(camber PRIVATE camber_refusals)
endif()
