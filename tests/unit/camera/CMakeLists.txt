camber_test(camera camber_camera)
