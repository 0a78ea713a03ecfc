find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(camber ${sources})
set_target_properties(camber PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(camber PRIVATE camber_demo camber_harness CLI11::CLI11 nlohmann_json::nlohmann_json)
install(TARGETS camber)
