#include "codegen/module/header.h"

#include <math.h>
#include <string.h>

// Users' text cannot end the comment, open another, form a trigraph or start a line.
static void add_comment_line(GString *out, const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_string_append(out, " * ");
    gunichar last = ' ';
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar next = g_unichar_isprint(g_utf8_get_char(at)) ? g_utf8_get_char(at) : ' ';
        if ((last == '*' && next == '/') || (last == '/' && next == '*') ||
            (last == '?' && next == '?'))
            g_string_append_c(out, ' ');
        g_string_append_unichar(out, next);
        last = next;
    }
    g_string_append(out, last == '\\' ? ".\n" : "\n");
}

// The fewest digits that read back as the same double.
static const char *spell(char text[G_ASCII_DTOSTR_BUF_SIZE], double value) {
    g_ascii_formatd(text, G_ASCII_DTOSTR_BUF_SIZE, "%.15g", value);
    if (g_ascii_strtod(text, NULL) != value)
        g_ascii_dtostr(text, G_ASCII_DTOSTR_BUF_SIZE, value);
    return text;
}

static void define_bound(GString *out, const char *prefix, const char *name, double value) {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(out, "#define %s_%s_BOUND %s", prefix, name,
                           isinf(value) ? "(1e300 * 1e300) /* infinity */" : spell(text, value));
    g_string_append(out, isinf(value) || strpbrk(text, ".e") ? "\n" : ".0\n");
}

static void define_claim(GString *out, const char *prefix, const CodegenNetwork *network) {
    g_string_append_printf(out, "/* The approximation bound is %s. */\n",
                           standing_text(network->standing));
    define_bound(out, prefix, "APPROXIMATION", network->approximation_bound);
    g_string_append_printf(out, "#define %s_APPROXIMATION_PROVED %d\n", prefix,
                           network->standing == STANDING_PROVED);
}

static void describe_domain(GString *out, const CodegenNetwork *network, const char *symbol) {
    const double *low = network->domain_low, *high = network->domain_high;
    for (size_t i = 1; i < ir_entry(network->program)->input_count; i++) {
        if (low[i] != low[0] || high[i] != high[0]) {
            g_string_append_printf(out, " * Its domain is in %s_info.\n", symbol);
            return;
        }
    }
    char from[G_ASCII_DTOSTR_BUF_SIZE], to[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(out, " * Its domain is [%s, %s] for each input.\n", spell(from, *low),
                           spell(to, *high));
}

// A name becomes capitals and underscores, and gets its number if it is not unlike the others.
static void define_ports(GString *out, const char *prefix, const char *side, PortList ports) {
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const Port *port = ports.each; port && port < ports.each + ports.count; port++) {
        GString *word = g_string_ascii_up(g_string_new(port->name));
        g_strcanon(word->str, G_CSET_A_2_Z G_CSET_DIGITS, '_');
        while (g_hash_table_contains(taken, word->str))
            g_string_append_printf(word, "_%td", port - ports.each + 1);
        g_autofree char *text = g_strdup_printf("\"%s\", of shape %s", port->name, port->shape);
        g_string_append(out, "/*\n");
        add_comment_line(out, text);
        g_string_append_printf(
            out, " */\n#define %s_%s_%s_OFFSET %zu\n#define %s_%s_%s_LENGTH %zu\n", prefix, side,
            word->str, port->offset, prefix, side, word->str, port->length);
        g_hash_table_add(taken, g_string_free(word, false));
    }
}

static void declare_jacobian(GString *out, const char *symbol, const char *upper, const char *type,
                             const Plan *plan) {
    g_string_append(
        out,
        "/* These give y and J, which has a row of INPUTS derivatives for each output. The bound "
        "is for\n"
        " * both, and covers the jump of J where rounding may move a point across a kink. */\n");
    define_bound(out, upper, "JACOBIAN", plan->rounding_bound);
    g_string_append_printf(out,
                           "int %s_jacobian(const %s *x, %s *y, %s *J);\n"
                           "int %s_jacobian_batch(size_t n, const %s *x, %s *y, %s *J);\n",
                           symbol, type, type, type, symbol, type, type, type);
}

static void declare_network(GString *out, const CodegenModule *module,
                            const CodegenNetwork *network, size_t index) {
    const char *symbol = module->symbols[index],
               *type = network->io == FLOAT_F32 ? "float" : "double";
    const IrFunction *function = ir_entry(network->program);
    g_autofree char *upper = g_ascii_strup(symbol, -1);
    g_string_append_printf(out, "\n/* %s\n", network->name);
    if (network->description)
        add_comment_line(out, network->description);
    describe_domain(out, network, symbol);
    if (network->plan->arithmetic == ARITHMETIC_I16)
        g_string_append(out, " * Its wide layers are in 16-bit integers.\n");
    if (network->stand_ins)
        add_comment_line(out, "NaN in an input that the model imputes is replaced first.");
    g_string_append_printf(out,
                           " */\n"
                           "#define %s_INPUTS %u\n"
                           "#define %s_OUTPUTS %u\n"
                           "#define %s_STACK_BYTES %zu\n"
                           "#define %s_WORK_BYTES %zu\n",
                           upper, function->input_count, upper, function->output_count, upper,
                           module->stack_bytes[index], upper, module->work_bytes[index]);
    define_ports(out, upper, "INPUT", network->ports.inputs);
    define_ports(out, upper, "OUTPUT", network->ports.outputs);
    define_bound(out, upper, "ROUNDING", network->plan->rounding_bound);
    if (network->approximation_bound >= 0)
        define_claim(out, upper, network);
    g_string_append_printf(out,
                           "int %s(const %s *x, %s *y);\n"
                           "int %s_batch(size_t n, const %s *x, %s *y);\n"
                           "void %s_batch_with(size_t n, const %s *x, %s *y, void *work);\n"
                           "extern const struct nn_info %s_info;\n",
                           symbol, type, type, symbol, type, type, symbol, type, type, symbol);
    if (network->jacobian)
        declare_jacobian(out, symbol, upper, type, network->jacobian->plan);
}

static const char preamble[] =
    " *\n"
    " * For each network:\n"
    " *   NAME(x, y) evaluates one point, and NAME_batch(n, x, y) evaluates n of them, row by "
    "row.\n"
    " *   Both give 0, unless they needed memory and got none. NAME_batch_with never allocates:\n"
    " *   `work` has WORK_BYTES bytes. Calls are reentrant, take at most STACK_BYTES of stack and\n"
    " *   need no alignment; x and y must not overlap.\n"
    " *   On the domain, each output is within ROUNDING_BOUND and half an ulp of the exact one.\n"
    " *   A row with an input that is not finite, or too large for the arithmetic, is all NaN.\n"
    " */\n";

const char *header_write(Arena *arena, const CodegenModule *module,
                         const CodegenNetwork *networks) {
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_append_printf(out, CODEGEN_HEADER_START NNC_VERSION " for %s (%s).\n%s",
                           module->triple, module->variants, preamble);
    g_string_append_printf(out, "#ifndef NNC_HEADER_%s\n#define NNC_HEADER_%s\n\n%s",
                           module->symbols[0], module->symbols[0], nn_info_text);
    g_string_append(out, "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
    for (size_t i = 0; i < module->network_count; i++)
        declare_network(out, module, networks + i, i);
    g_string_append(out, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
    return arena_printf(arena, "%s", out->str);
}
