# Leaves unoptimised what no step of a model runs.

foreach(target IN ITEMS camber camber_arrays camber_artifact camber_compiler camber_compiling_tools camber_compose camber_diff
                        camber_python camber_python_compiler camber_recorded_overlay camber_route camber_tables camber_tank
                        camber_tinygrad camber_tools)
  if(TARGET ${target})
    target_compile_options(${target} PRIVATE -O0)
  endif()
endforeach()
