fedcomm_layer(fc_session USES fc_wire fc_topology)
