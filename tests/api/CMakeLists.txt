fedcomm_tests(USES fedcomm fc_security Threads::Threads LABELS threads)
