fedcomm_tests(USES fc_elastic algos_helpers)
target_link_options(engine_scarcity PRIVATE LINKER:--wrap=block_new,--wrap=cipher_new)
