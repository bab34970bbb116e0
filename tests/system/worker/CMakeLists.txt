add_executable(system_worker worker.c tensor.c)
target_link_libraries(system_worker PRIVATE fedcomm m)
