# find_package(nnc) gives nnc_add_network, and the targets nnc::nnc, nnc::compiler and nnc::runtime.
include("${CMAKE_CURRENT_LIST_DIR}/nncTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/AddNetwork.cmake")
