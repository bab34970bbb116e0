fedcomm_tests(USES fc_topology)
