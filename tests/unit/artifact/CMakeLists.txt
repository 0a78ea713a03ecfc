camber_test(artifact camber_artifact)
