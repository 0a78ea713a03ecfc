# A program of its own, since it replaces malloc, as the sanitizers also do.
if(NOT CAMBER_SANITIZE)
  camber_test(allocation camber_compose camber_tools camber_openpilot sized_plans)
endif()
