camber_test(ir camber_compiler)
