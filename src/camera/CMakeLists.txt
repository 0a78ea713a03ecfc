camber_library(camera camber_base)
# Each warp masks every floating-point exception, and gcc vectorises its comparisons only when told so.
set_source_files_properties(bilinear.cpp rgb.cpp warp.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
