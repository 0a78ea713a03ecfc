camber_library(overlay camber_openpilot camber_video)
set_source_files_properties(canvas.cpp PROPERTIES COMPILE_OPTIONS -O3)
