fedcomm_layer(fc_kernels USES fc_base m)

# Only this file may use AVX2: the rest must run on any processor.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set_source_files_properties(avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mf16c")
endif()

# Instrumenting every kernel at -O3 would take the compiler most of a minute.
if(FEDCOMM_SANITIZE)
  target_compile_options(fc_kernels PRIVATE -O1)
endif()
