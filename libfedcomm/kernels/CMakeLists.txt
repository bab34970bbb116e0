fedcomm_layer(fc_kernels USES fc_base)
