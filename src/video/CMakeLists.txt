camber_library(video camber_camera)
