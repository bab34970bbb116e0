fedcomm_layer(fc_base USES m)
