fedcomm_layer(fc_engine USES fc_session fc_kernels fc_algos)
