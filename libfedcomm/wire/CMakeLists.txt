fedcomm_layer(fc_wire USES fc_security PkgConfig::msgpack)
