fedcomm_tests(USES fc_algos)
