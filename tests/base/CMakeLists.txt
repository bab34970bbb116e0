fedcomm_tests(USES fc_base)
