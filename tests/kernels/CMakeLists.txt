fedcomm_tests(USES fc_kernels)
