find_package(Threads REQUIRED)

camber_library(runtime camber_artifact Threads::Threads ${CMAKE_DL_LIBS})
