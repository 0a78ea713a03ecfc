camber_test(tank camber_tank)
