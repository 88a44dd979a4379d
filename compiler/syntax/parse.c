// The loop that feeds tokens to the grammar, and the wording of syntax errors. It tracks the open
// brackets, so that an error can point at the one left unclosed.
#include "syntax/parse.h"

#include <string.h>

#include "lexer.h"
#include "syntax/limits.h"

// What is worth naming as expected: an operator could follow any operand, and says nothing.
static const char *const landmarks[] = {"a name", "a string", "')'",  "']'",      "','", "'then'",
                                        "'else'", "'in'",     "'->'", "'within'", "'='"};

static const char *token_start(Span span) {
    return span.source->text + span.start;
}

static bool is_among(const char *name, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (g_str_equal(name, names[i]))
            return true;
    return false;
}

static char *describe_expected(const char *const *expected, size_t count) {
    if (is_among("a number", expected, count))
        return g_strdup("an expression");
    if (is_among("'assert'", expected, count))
        return g_strdup(is_among("'+'", expected, count) ? "an operator or a new declaration"
                                                         : "'net', 'let', 'assert' or 'import'");
    if (is_among("'requires'", expected, count))
        return g_strdup("a clause or '='");
    GString *text = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(landmarks); i++)
        if (is_among(landmarks[i], expected, count))
            g_string_append_printf(text, "%s%s", text->len ? " or " : "", landmarks[i]);
    if (text->len == 0)
        g_string_append(text, count == 1 ? expected[0] : "an operator");
    return g_string_free(text, FALSE);
}

static void report_invalid(Parser *parser) {
    Span token = parser->token;
    gunichar character = g_utf8_get_char_validated(token_start(token), token.end - token.start);
    if (parser->advice)
        diagnostics_error(parser->diagnostics, token, "%s", parser->advice);
    else if (g_unichar_validate(character))
        diagnostics_error(parser->diagnostics, token, "unexpected character '%s' (U+%04X)",
                          span_text(parser->arena, token), character);
    else
        diagnostics_error(
            parser->diagnostics, token,
            "unexpected byte 0x%02X: a .nn file is text in UTF-8, not UTF-16 or binary",
            (guchar)*token_start(token));
}

static bool starts_line(Span token) {
    return token.start == 0 || token_start(token)[-1] == '\n' || token_start(token)[-1] == '\r';
}

void parser_report(Parser *parser, const char *const *expected, size_t count) {
    Span token = parser->token;
    Span previous = parser->previous;
    g_autofree char *wanted = describe_expected(expected, count);
    const char *found = span_text(parser->arena, token);
    // What is missing before a new line, or the end, is missing from the line before.
    bool cut_short = !*found || (starts_line(token) && !is_among("'assert'", expected, count));
    if (cut_short && previous.end > previous.start)
        diagnostics_error(parser->diagnostics, (Span){token.source, previous.end, previous.end},
                          "expected %s after '%.40s'", wanted, span_text(parser->arena, previous));
    else if (!*found)
        diagnostics_error(parser->diagnostics, token, "expected %s", wanted);
    else
        diagnostics_error(parser->diagnostics, token, "expected %s, not '%.40s'", wanted, found);

    bool after_operand = is_among("'+'", expected, count);
    bool closes = is_among("')'", expected, count) || is_among("']'", expected, count);
    if (after_operand && g_str_equal(found, "="))
        diagnostics_note(parser->diagnostics, NO_SPAN, "a comparison is written '=='");
    else if (after_operand && previous.end == token.start && g_ascii_isalpha(*found))
        diagnostics_note(parser->diagnostics, NO_SPAN, "a product is written with '*'");
    else if (closes && parser->brackets->len > 0) {
        Span bracket = g_array_index(parser->brackets, Span, parser->brackets->len - 1);
        diagnostics_note(parser->diagnostics, bracket, "this '%c' is still open",
                         *token_start(bracket));
    }
}

void parser_refuse_nesting(Parser *parser, Span span) {
    diagnostics_error(parser->diagnostics, span, "expressions nest past the limit of %d levels",
                      LIMIT_NESTING);
}

bool parser_accepts_height(Parser *parser, const Node *node) {
    if (node->height > LIMIT_NESTING)
        parser_refuse_nesting(parser, node->span);
    return node->height <= LIMIT_NESTING;
}

Node *parser_parameters(Parser *parser, Node *parens) {
    for (size_t i = 0; i < parens->count; i++) {
        Node **item = &parens->children[i];
        if ((*item)->kind == NODE_NAME)
            *item =
                node_named(node_new(parser->arena, NODE_PARAMETER, NO_SPAN, 2, NULL, NULL), *item);
        if ((*item)->kind != NODE_PARAMETER) {
            diagnostics_error(parser->diagnostics, (*item)->span,
                              "expected a parameter's name before '=>'");
            return NULL;
        }
    }
    return node_retag(parens, NODE_GROUP, parens->span);
}

static Node *token_leaf(Parser *parser, int token) {
    if (token != TOKEN_NAME && token != TOKEN_STRING && token != TOKEN_NUMBER)
        return NULL;
    Span span = parser->token;
    Node *leaf = node_new(parser->arena, NODE_NUMBER, span, 0);
    if (token != TOKEN_NUMBER) {
        int quote = token == TOKEN_STRING;
        leaf->kind = quote ? NODE_STRING : NODE_NAME;
        leaf->name = arena_printf(parser->arena, "%.*s", (int)(span.end - span.start) - 2 * quote,
                                  token_start(span) + quote);
    }
    return leaf;
}

// `satisfies` is a keyword only just after an operand, where no name can stand.
static int next_token(Parser *parser, yyscan_t lexer) {
    static const char keyword[] = "satisfies";
    parser->previous = parser->token;
    int token = nn_lex(lexer);
    if (token == TOKEN_NAME && parser->after_operand &&
        parser->token.end - parser->token.start == strlen(keyword) &&
        memcmp(token_start(parser->token), keyword, strlen(keyword)) == 0)
        token = TOKEN_SATISFIES;
    parser->after_operand = token == TOKEN_NAME || token == TOKEN_NUMBER || token == TOKEN_STRING ||
                            token == ')' || token == ']';
    return token;
}

static void track_bracket(Parser *parser, int token) {
    if (token == '(' || token == '[')
        g_array_append_val(parser->brackets, parser->token);
    else if (token == ')' || token == ']')
        g_array_set_size(parser->brackets, parser->brackets->len - 1);
}

// Parses from `*token` to the end, or to an error, which leaves the token at fault in `*token`.
static bool parse_until_error(Parser *parser, yyscan_t lexer, int start, int *token) {
    nn_pstate *state = nn_pstate_new();
    Node *leaf = NULL;
    int status = nn_push_parse(state, start, &leaf, &parser->token, parser);
    while (status == YYPUSH_MORE && *token != TOKEN_INVALID) {
        leaf = token_leaf(parser, *token);
        status = nn_push_parse(state, *token, &leaf, &parser->token, parser);
        if (status == YYPUSH_MORE) {
            track_bracket(parser, *token);
            *token = next_token(parser, lexer);
        }
    }
    if (status == YYPUSH_MORE)
        report_invalid(parser);
    nn_pstate_delete(state);
    g_array_set_size(parser->brackets, 0);
    return status == 0;
}

// `let` and `net` also occur inside declarations, but seldom in the first column.
static bool starts_declaration(const Parser *parser, int token) {
    return token == TOKEN_EXPORT || token == TOKEN_ASSERT || token == TOKEN_IMPORT ||
           ((token == TOKEN_LET || token == TOKEN_NET) && starts_line(parser->token));
}

static const Node *parse(Arena *arena, Span text, int start, Diagnostics *diagnostics) {
    g_autoptr(GArray) brackets = g_array_new(FALSE, FALSE, sizeof(Span));
    Parser parser = {.arena = arena, .diagnostics = diagnostics, .brackets = brackets};
    parser.token = (Span){text.source, text.start, text.start};
    parser.result = node_new(arena, NODE_GROUP, text, 0);
    yyscan_t lexer = NULL;
    nn_lex_init_extra(&parser, &lexer);
    nn__scan_bytes(token_start(text), (int)(text.end - text.start), lexer);

    size_t errors = 0;
    int token = next_token(&parser, lexer);
    while (!parse_until_error(&parser, lexer, start, &token)) {
        errors++;
        while (token != TOKEN_YYEOF && !starts_declaration(&parser, token))
            token = next_token(&parser, lexer);
        if (start != TOKEN_START_FILE || errors > DIAGNOSTICS_LIMIT)
            break;
    }
    nn_lex_destroy(lexer);
    return errors ? NULL : parser.result;
}

const Node *parse_file(Arena *arena, const Source *source, Diagnostics *diagnostics) {
    return parse(arena, (Span){source, 0, source->length}, TOKEN_START_FILE, diagnostics);
}

const Node *parse_expression(Arena *arena, const Source *source, size_t start,
                             Diagnostics *diagnostics) {
    const Node *result =
        parse(arena, (Span){source, start, source->length}, TOKEN_START_EXPRESSION, diagnostics);
    return result ? result->children[0] : NULL;
}
