camber_library(camera camber_runtime)
set(arithmetic division.h warp_pixel.h bilinear_pixel.h frame_pixel.h rgb_pixel.h warp_task.h)
camber_embed_ptx(camber_camera warp_kernel.h ARCHITECTURES 75 DEPENDS ${arithmetic})
camber_embed_opencl_c(camber_camera ${arithmetic} warp_kernel.h)
camber_embed_amd_code(camber_camera warp_kernel.h)
# Each warp masks every floating-point exception, and gcc vectorises its comparisons only when told so.
set_source_files_properties(bilinear.cpp rgb_on_cpu.cpp rgb_rows.cpp x86/rgb_rows_avx2.cpp x86/rgb_rows_avx512.cpp
                            warp.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
if(CAMBER_X86_64)
  # Only processors without AVX2 run this one, and the runtime library has a limit on its size.
  set_property(SOURCE rgb_rows.cpp APPEND PROPERTY COMPILE_OPTIONS -Os)
  set_property(SOURCE x86/rgb_rows_avx2.cpp APPEND PROPERTY COMPILE_OPTIONS -mavx2)
  set_property(SOURCE x86/rgb_rows_avx512.cpp APPEND PROPERTY COMPILE_OPTIONS -mavx512bw -mavx512vl -mavx512vbmi)
endif()
