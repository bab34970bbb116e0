# Every build lists the targets, for clang-tidy. Linking them needs what scripts/fuzz sets.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(fuzz_targets PUBLIC fc_cli engine_helpers federated_helpers)
if(NOT FEDCOMM_SANITIZE MATCHES fuzzer)
  return()
endif()

# These parse nothing, and telling libFuzzer of each comparison in their loops is slow.
foreach(target fc_membership fc_kernels engine_helpers federated_helpers)
  target_compile_options(${target} PRIVATE -fno-sanitize-coverage=trace-cmp)
endforeach()

add_executable(fuzz)
target_link_libraries(fuzz PRIVATE fuzz_targets)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
foreach(source ${sources})
  file(STRINGS ${source} wrappers REGEX "^WRAP\\(")
  list(TRANSFORM wrappers REPLACE "^[^,]*, ([a-z0-9_]*),.*" "LINKER:--wrap=\\1")
  target_link_options(fuzz PRIVATE ${wrappers})
endforeach()
