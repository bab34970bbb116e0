fedcomm_tests(USES fc_security PkgConfig::jansson)
