fedcomm_tests(USES fedcomm fc_transport Threads::Threads LABELS threads)
# It sets a count in the communicator that no small group could reach.
target_include_directories(api_limits PRIVATE ${PROJECT_SOURCE_DIR})

foreach(name api_collectives api_requests)
  add_test(NAME ${name}_over_tcp COMMAND ${name})
  set_tests_properties(${name}_over_tcp PROPERTIES TIMEOUT 300 LABELS threads
                       ENVIRONMENT "FEDCOMM_SHM=0;FEDCOMM_THREADS=2")
endforeach()
