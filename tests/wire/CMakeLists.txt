fedcomm_tests(USES fc_wire)
