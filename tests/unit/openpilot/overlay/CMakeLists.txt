camber_test(overlay camber_overlay)
