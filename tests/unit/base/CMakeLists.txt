camber_test(base camber_base)

# The portable form of os/. Linked first, it leaves nothing for the linker to take from the library's own.
file(GLOB os_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/base/os/*.cpp)
add_library(portable_os OBJECT ${os_sources})
target_link_libraries(portable_os PUBLIC camber_base)
target_compile_definitions(portable_os PRIVATE CAMBER_PORTABLE_OS)
set_target_properties(portable_os PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# Runs the tests of <name>_test again on that form, as <name>_portable_test.
function(camber_test_on_portable_os name)
  add_executable(${name}_portable_test $<TARGET_OBJECTS:${name}_test>)
  target_link_libraries(${name}_portable_test PRIVATE portable_os $<TARGET_PROPERTY:${name}_test,LINK_LIBRARIES>)
  add_dependencies(${name}_portable_test ${name}_test)
  gtest_discover_tests(${name}_portable_test TEST_PREFIX portable. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

camber_test_on_portable_os(base)
