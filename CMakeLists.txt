cmake_minimum_required(VERSION 3.20)
project(fedcomm VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Encrypted, topology-aware collectives for federated learning")

option(FEDCOMM_TESTS "Build the tests (needs cmocka)" OFF)
option(FEDCOMM_TRAINING "Build what training the placement model needs" OFF)
# A user's compiler and headers may warn of more than ours.
option(FEDCOMM_WERROR "Treat warnings as errors" ${FEDCOMM_TESTS})
set(FEDCOMM_SODIUM "" CACHE PATH "The prefix of a libsodium to use instead of the system's")
set(FEDCOMM_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# P/lib on every distribution, not lib64 or a multiarch folder.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Library folder under the prefix")

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_subdirectory(base)
add_subdirectory(topology)
add_subdirectory(algos)
add_subdirectory(placement)
add_subdirectory(libfedcomm)
add_subdirectory(sim)
add_subdirectory(agents)
add_subdirectory(cli)
add_subdirectory(bench/fast)
if(SKBUILD)
  add_subdirectory(python)
else()
  include(cmake/Package.cmake)
endif()

if(FEDCOMM_TRAINING OR FEDCOMM_TESTS)
  add_subdirectory(python/training)
endif()
if(FEDCOMM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
