# C bindings of the distribution's onnx.proto, generated into the build folder.
find_program(PROTOC_C protoc-c REQUIRED)
find_path(ONNX_PROTO_DIR onnx.proto PATH_SUFFIXES onnx REQUIRED)

set(onnx_output ${PROJECT_BINARY_DIR}/onnx)
file(MAKE_DIRECTORY ${onnx_output})
add_custom_command(OUTPUT ${onnx_output}/onnx.pb-c.c ${onnx_output}/onnx.pb-c.h
                   COMMAND ${PROTOC_C} --proto_path=${ONNX_PROTO_DIR} --c_out=${onnx_output}
                           ${ONNX_PROTO_DIR}/onnx.proto
                   DEPENDS ${ONNX_PROTO_DIR}/onnx.proto VERBATIM)
target_sources(nnc_stages PRIVATE ${onnx_output}/onnx.pb-c.c ${onnx_output}/onnx.pb-c.h)
target_include_directories(nnc_stages SYSTEM PUBLIC ${onnx_output})
