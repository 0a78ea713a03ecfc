find_package(Threads REQUIRED)

camber_library(runtime camber_artifact Threads::Threads ${CMAKE_DL_LIBS})
camber_embed_ptx(camber_runtime cuda/guard_kernel.h ARCHITECTURES 75 90)
