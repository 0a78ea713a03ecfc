camber_library(camera camber_runtime)
camber_embed_amd_code(camber_camera warp_kernel.h)
camber_embed_ptx(camber_camera warp_kernel.h ARCHITECTURES 75 DEPENDS bilinear_pixel.h warp_pixel.h warp_task.h)
camber_embed_opencl_c(camber_camera warp_pixel.h bilinear_pixel.h warp_task.h warp_kernel.h)
# Each warp masks every floating-point exception, and gcc vectorises its comparisons only when told so.
set_source_files_properties(bilinear.cpp rgb.cpp warp.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
