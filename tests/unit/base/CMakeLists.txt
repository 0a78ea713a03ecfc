camber_test(base camber_base)
