fedcomm_layer(fc_security USES fc_base PkgConfig::sodium)
