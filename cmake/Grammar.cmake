# The lexer and the parser, generated into the build folder.
find_package(BISON 3.8 REQUIRED)
find_package(FLEX 2.6 REQUIRED)

set(grammar_output ${PROJECT_BINARY_DIR}/grammar)
file(MAKE_DIRECTORY ${grammar_output})
bison_target(nnc_parser ${PROJECT_SOURCE_DIR}/grammar/parser.y ${grammar_output}/parser.c
             DEFINES_FILE ${grammar_output}/parser.h COMPILE_FLAGS "-Wall")
flex_target(nnc_lexer ${PROJECT_SOURCE_DIR}/grammar/lexer.l ${grammar_output}/lexer.c
            DEFINES_FILE ${grammar_output}/lexer.h)
add_flex_bison_dependency(nnc_lexer nnc_parser)

target_sources(nnc_stages PRIVATE ${BISON_nnc_parser_OUTPUTS} ${FLEX_nnc_lexer_OUTPUTS})
target_include_directories(nnc_stages SYSTEM PRIVATE ${grammar_output})
set_source_files_properties(${grammar_output}/lexer.c PROPERTIES COMPILE_OPTIONS
                            "-Wno-unused-parameter;-Wno-sign-compare")
