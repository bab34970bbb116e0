fedcomm_layer(fc_transport USES fc_session PkgConfig::zmq Threads::Threads)
