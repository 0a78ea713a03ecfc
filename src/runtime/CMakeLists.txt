find_package(Threads REQUIRED)
# Only its headers: the driver is opened when it is first needed.
find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)

camber_library(runtime camber_artifact Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(camber_runtime SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
camber_embed_ptx(camber_runtime cuda/guard_kernel.h ARCHITECTURES 75 90)
camber_embed_amd_code(camber_runtime plug_in/nan_kernel.h)
camber_embed_opencl_c(camber_runtime plug_in/nan_kernel.h)

# Only these see the public header, for its table of a driver's functions.
file(GLOB plug_in_sources plug_in/*.cpp)
set_source_files_properties(${plug_in_sources} PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/include)

# An object of its own, which the linker leaves out where the Python package's compiler defines the function.
set_source_files_properties(built_in_backends.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
