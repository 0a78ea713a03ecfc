add_executable(tank_probe tank_probe.cpp)
target_link_libraries(tank_probe PRIVATE camber_tank)
