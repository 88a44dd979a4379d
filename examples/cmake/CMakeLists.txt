# A C program with a network compiled into it.
cmake_minimum_required(VERSION 3.22)
project(volume C)

set(NNC_GIT_URL "" CACHE STRING "Fetch and build nnc from here, in place of an installed one")
set(NNC_GIT_TAG main CACHE STRING "The branch, tag or commit to fetch")
if(NNC_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(nnc GIT_REPOSITORY ${NNC_GIT_URL} GIT_TAG ${NNC_GIT_TAG})
  FetchContent_MakeAvailable(nnc)
else()
  find_package(nnc 0.1 REQUIRED)
endif()

nnc_add_network(volume_network volume.nn)

add_executable(volume main.c)
target_link_libraries(volume PRIVATE volume_network)
