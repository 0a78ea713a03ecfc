camber_library(camera camber_base)
# The warp masks every floating-point exception, and gcc vectorises its comparisons only when told so.
set_source_files_properties(warp.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
