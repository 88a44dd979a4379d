# nnc_add_network(TARGET FILE [NAME name] [DEFINE parameter=value...] [DOMAIN box]
#                 [OPTIONS option...])
#
# Makes TARGET a static library of the networks in FILE (.nn, .nn:NAME, .onnx or .nnet). Linking
# it puts their header, FILE's stem or NAME with .h, on the include path. It is built again when
# FILE, one of its imports, or a model that it loads changes. OPTIONS go to `nnc build`.
cmake_policy(VERSION 3.22)

function(nnc_add_network target file)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "NAME;DOMAIN" "DEFINE;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "nnc_add_network does not take: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  cmake_path(ABSOLUTE_PATH file)
  string(REGEX REPLACE "(\\.nn):[A-Za-z0-9_]+$" "\\1" path "${file}")
  cmake_path(GET path STEM LAST_ONLY stem)
  if(DEFINED arg_NAME)
    set(stem ${arg_NAME})
    list(APPEND arg_OPTIONS --name ${arg_NAME})
  endif()
  if(DEFINED arg_DOMAIN)
    if(NOT arg_DOMAIN MATCHES "^ *\\[")
      cmake_path(ABSOLUTE_PATH arg_DOMAIN)
    endif()
    list(APPEND arg_OPTIONS "--domain=${arg_DOMAIN}")
  endif()
  list(TRANSFORM arg_DEFINE PREPEND --define=)

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.nnc)
  set(base ${folder}/${stem})
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${base}.o ${base}.h
    COMMAND nnc::nnc build ${file} -o ${base}.o --depfile ${base}.d --for-cmake
            ${arg_DEFINE} ${arg_OPTIONS}
    DEPENDS ${path} nnc::nnc
    DEPFILE ${base}.d
    COMMENT "Compiling the network ${target}"
    VERBATIM)
  add_library(${target} STATIC ${base}.o ${base}.h)
  target_include_directories(${target} INTERFACE ${folder})
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  set(language CXX)
  if(C IN_LIST languages)
    set(language C)
  endif()
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE ${language})
endfunction()
