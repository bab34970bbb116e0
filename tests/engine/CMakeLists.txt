fedcomm_tests(USES fc_engine algos_helpers)
