// One printer for two notations. Each construct is a template per notation, in which $ and a digit
// stand for an operand; the templates say how tightly each operand must bind.
#include "symbolic/printer.h"

#include <string.h>

#include "symbolic/arrange.h"

// `$n` is argument n, `$*` all arguments from the highest one named so far, with commas.
static const char *const TEMPLATES[][2] = {
    [FORMULA_PI] = {"pi", "\\pi"},
    [FORMULA_ABS] = {"abs($0)", "\\left|$0\\right|"},
    [FORMULA_FLOOR] = {"floor($0)", "\\left\\lfloor $0 \\right\\rfloor"},
    [FORMULA_CEIL] = {"ceil($0)", "\\left\\lceil $0 \\right\\rceil"},
    [FORMULA_MIN] = {"min($*)", "\\min\\left\\{$*\\right\\}"},
    [FORMULA_MAX] = {"max($*)", "\\max\\left\\{$*\\right\\}"},
    [FORMULA_MOD] = {"mod($*)", "\\operatorname{mod}($*)"},
#define FUNCTION(NAME, text, arity, latex, ...) [FORMULA_##NAME] = {text "($0)", latex "($0)"},
    SCALAR_FUNCTIONS(FUNCTION)
#undef FUNCTION
        [FORMULA_RATIONAL] = {"rational($*)", "\\operatorname{rational}($*)"},
    [FORMULA_UNIFORM] = {"uniform($0, [$*])", "\\operatorname{uniform}($0, [$*])"},
    [FORMULA_BROWNIAN] = {"brownian($2, [$*], $1, $0)[$1]", "W^{$2, [$*]}_{$1}($0)"},
    [FORMULA_IF] = {"if $0 then $1 else $2",
                    "\\begin{cases} $1 & \\text{if } $0 \\\\ $2 & \\text{otherwise} \\end{cases}"},
    [FORMULA_TRUE] = {"true", "\\top"},
    [FORMULA_FALSE] = {"false", "\\bot"},
    [FORMULA_LIST] = {"[$*]", "[$*]"},
    [FORMULA_INDEX] = {"$0[$1]", "{$0}_{$1}"},
    [FORMULA_CALL] = {"$0($*)", "$0($*)"},
    [FORMULA_SUM_OVER] = {"sum($3 for $0 in $1..$2)", "\\sum_{$0=$1}^{$2} \\left($3\\right)"},
    [FORMULA_PRODUCT_OVER] = {"prod($3 for $0 in $1..$2)", "\\prod_{$0=$1}^{$2} \\left($3\\right)"},
    [FORMULA_MAX_OVER] = {"max($3 for $0 in $1..$2)",
                          "\\max_{$1 \\le $0 \\le $2} \\left($3\\right)"},
    [FORMULA_ALL_OVER] = {"all($3 for $0 in $1..$2)", "\\bigwedge_{$0=$1}^{$2} \\left($3\\right)"},
};

static void put(Printer *printer, const char *text, const char *latex) {
    g_string_append(printer->out, printer->notation != NOTATION_LATEX ? text : latex);
}

static void open_if(Printer *printer, bool needed) {
    if (needed)
        put(printer, "(", "\\left(");
}

static void close_if(Printer *printer, bool needed) {
    if (needed)
        put(printer, ")", "\\right)");
}

static void print_latex_word(GString *out, const char *word, size_t length) {
    static const char *const GREEK[] = {"alpha", "beta",  "gamma", "delta",  "epsilon", "zeta",
                                        "eta",   "theta", "kappa", "lambda", "mu",      "nu",
                                        "xi",    "rho",   "sigma", "tau",    "phi",     "chi",
                                        "psi",   "omega", NULL};
    g_autofree char *name = g_strndup(word, length);
    if (g_str_equal(name, "eps") || g_strv_contains(GREEK, name)) {
        g_string_append_printf(out, "\\%s", g_str_equal(name, "eps") ? "varepsilon" : name);
        return;
    }
    g_autoptr(GString) escaped = g_string_new(name);
    g_string_replace(escaped, "_", "\\_", 0);
    if (length == 1)
        g_string_append(out, escaped->str);
    else
        g_string_append_printf(out, "\\mathrm{%s}", escaped->str);
}

// A name may be an expression such as `depth(f)`.
static void print_name(Printer *printer, const char *name) {
    if (printer->notation != NOTATION_LATEX) {
        g_string_append(printer->out, name);
        return;
    }
    while (*name) {
        size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
        if (length)
            print_latex_word(printer->out, name, length);
        else
            g_string_append_c(printer->out, *name);
        name += MAX(length, 1);
    }
}

static char *index_name(Printer *printer, const Formula *variable) {
    for (size_t i = 0; i < FORMULA_MAX_BINDERS; i++)
        if (printer->algebra->bound_variables[i] == variable)
            return printer->index_names[i];
    return NULL;
}

static bool is_taken(const Printer *printer, const char *name) {
    for (size_t i = 0; i < FORMULA_MAX_BINDERS; i++)
        if (g_str_equal(printer->index_names[i], name))
            return true;
    for (size_t i = 0; i < MAX_LETS; i++)
        if (g_str_equal(printer->let_names[i], name))
            return true;
    for (size_t i = 0; i < printer->free->count; i++)
        if (g_str_equal(printer->free->items[i]->name, name))
            return true;
    return false;
}

void printer_choose_name(Printer *printer, char *slot, const char *letters) {
    char name[sizeof printer->index_names[0]] = {letters[0]};
    for (unsigned i = 1; is_taken(printer, name); i++)
        if (i < strlen(letters))
            name[0] = letters[i];
        else
            g_snprintf(name, sizeof name, "%c%u", letters[0], i);
    g_strlcpy(slot, name, sizeof name);
}

static void print_template(Printer *printer, const Formula *x) {
    char *index = formula_binds(x) ? index_name(printer, x->args[0]) : NULL;
    char outer[sizeof printer->index_names[0]] = "";
    if (index) {
        g_strlcpy(outer, index, sizeof outer);
        printer_choose_name(printer, index, "ijkl");
    }
    size_t next = 0;
    for (const char *c = TEMPLATES[x->kind][printer->notation == NOTATION_LATEX]; *c; c++) {
        if (*c != '$') {
            g_string_append_c(printer->out, *c);
        } else if (*++c == '*') {
            for (size_t i = next; i < x->count && printer->out->len < printer->limit; i++) {
                g_string_append(printer->out, i > next ? ", " : "");
                printer_write(printer, x->args[i], LEVEL_ANY);
            }
        } else {
            size_t i = *c - '0';
            bool head = i == 0 && (x->kind == FORMULA_INDEX || x->kind == FORMULA_CALL);
            printer_write(printer, x->args[i],
                          head             ? LEVEL_ATOM
                          : index && i < 3 ? LEVEL_SUM
                                           : LEVEL_ANY);
            next = MAX(next, i + 1);
        }
    }
    if (index)
        g_strlcpy(index, outer, sizeof outer);
}

// As m * 2^k + r for short m and r, if it is that, so that a far counterexample is shown exactly.
static bool print_near_power(Printer *printer, const fmpz *value) {
    enum { SHORT_BITS = 20 };
    g_auto(Integer) rest = INTEGER_ZERO;
    g_auto(Integer) multiple = INTEGER_ZERO;
    g_auto(Integer) unit = INTEGER_ZERO;
    fmpz_one_2exp(unit, SHORT_BITS);
    fmpz_smod(rest, value, unit);
    fmpz_sub(multiple, value, rest);
    ulong exponent = fmpz_val2(multiple);
    if (fmpz_sgn(value) < 0 || fmpz_bits(multiple) > exponent + SHORT_BITS)
        return false;
    fmpz_fdiv_q_2exp(multiple, multiple, exponent);
    g_string_append_c(printer->out, '(');
    if (!fmpz_is_one(multiple))
        g_string_append_printf(printer->out, "%ld*", fmpz_get_si(multiple));
    g_string_append_printf(printer->out, "2^%lu", exponent);
    if (!fmpz_is_zero(rest))
        g_string_append_printf(printer->out, " %c %ld", fmpz_sgn(rest) < 0 ? '-' : '+',
                               labs(fmpz_get_si(rest)));
    g_string_append_c(printer->out, ')');
    return true;
}

static void print_integer(Printer *printer, const fmpz *value) {
    enum { SHOWN_DIGITS = 6, PLAIN_BITS = 80 };
    if (printer->notation == NOTATION_BRIEF && fmpz_bits(value) > PLAIN_BITS &&
        print_near_power(printer, value))
        return;
    if (printer->notation != NOTATION_BRIEF || fmpz_bits(value) <= BRIEF_NUMBER_BITS) {
        g_autofree char *digits = g_malloc(fmpz_sizeinbase(value, 10) + 2);
        g_string_append(printer->out, fmpz_get_str(digits, 10, value));
        return;
    }
    arb_t ball;
    arb_init(ball);
    arb_set_round_fmpz(ball, value, 64);
    char *rounded = arb_get_str(ball, SHOWN_DIGITS, ARB_STR_NO_RADIUS);
    g_string_append(printer->out, rounded);
    flint_free(rounded);
    arb_clear(ball);
}

static void print_factor(Printer *printer, Factor factor, Level level) {
    Algebra *algebra = printer->algebra;
    if (factor.exponent == algebra->one) {
        printer_write(printer, factor.base, level);
    } else if (formula_multiply(algebra, factor.exponent, algebra->two) == algebra->one) {
        put(printer, "sqrt(", "\\sqrt{");
        printer_write(printer, factor.base, LEVEL_ANY);
        put(printer, ")", "}");
    } else {
        open_if(printer, level > LEVEL_POWER);
        printer_write(printer, factor.base, LEVEL_ATOM);
        put(printer, "^", "^{");
        printer_write(printer, factor.exponent,
                      printer->notation != NOTATION_LATEX ? LEVEL_ATOM : LEVEL_ANY);
        put(printer, "", "}");
        close_if(printer, level > LEVEL_POWER);
    }
}

// `alone` says that something else already sets the product off.
static void print_factors(Printer *printer, const GArray *factors, bool alone) {
    if (factors->len == 0)
        put(printer, "1", "1");
    for (guint i = 0; i < factors->len && printer->out->len < printer->limit; i++) {
        Factor factor = g_array_index(factors, Factor, i);
        if (i > 0)
            put(printer, "*", formula_is_number(factor.base) ? " \\cdot " : " ");
        print_factor(printer, factor, alone && factors->len == 1 ? LEVEL_ANY : LEVEL_POWER);
    }
}

static void print_fraction(Printer *printer, const Fraction *fraction, Level level) {
    const GArray *above = fraction->above, *below = fraction->below;
    bool latex = printer->notation == NOTATION_LATEX;
    if (!fraction->negative && above->len == 1 && below->len == 0) {
        print_factor(printer, g_array_index(above, Factor, 0), level);
        return;
    }
    bool wrapped = level > (fraction->negative ? LEVEL_SUM : LEVEL_PRODUCT);
    open_if(printer, wrapped);
    put(printer, fraction->negative ? "-" : "", fraction->negative ? "-" : "");
    put(printer, "", below->len ? "\\frac{" : "");
    print_factors(printer, above, latex && below->len);
    if (below->len) {
        Factor first = g_array_index(below, Factor, 0);
        bool simple = below->len == 1 && first.base->count == 0 && formula_is_one(first.exponent);
        put(printer, simple ? "/" : below->len == 1 ? " / " : " / (", "}{");
        print_factors(printer, below, latex);
        put(printer, below->len == 1 ? "" : ")", "}");
    }
    close_if(printer, wrapped);
}

static void print_product(Printer *printer, const Formula *x, Level level) {
    g_auto(Fraction) fraction = arrange_product(printer->algebra, x);
    print_fraction(printer, &fraction, level);
}

// Prints `common` times `sum` without multiplying out.
static void print_scaled_sum(Printer *printer, const Formula *common, const Formula *sum,
                             Level level) {
    g_auto(Fraction) fraction = arrange_product(printer->algebra, common);
    g_array_append_val(fraction.above, ((Factor){sum, printer->algebra->one}));
    print_fraction(printer, &fraction, level);
}

// The common denominator of a sum most of whose terms are plain fractions, or else 1.
static const Formula *shared_denominator(Algebra *algebra, const Formula *sum) {
    enum { DENOMINATOR_MAX_BITS = 10 };
    g_auto(Rational) common = RATIONAL_ZERO;
    fmpq_one(common);
    size_t fractions = 0;
    for (size_t i = 0; i < sum->count; i++) {
        g_auto(Fraction) fraction = arrange_product(algebra, sum->args[i]);
        if (fraction.below->len == 0)
            continue;
        Factor below = g_array_index(fraction.below, Factor, 0);
        if (fraction.below->len > 1 || !formula_is_whole_number(below.base) ||
            !formula_is_one(below.exponent))
            return algebra->one;
        fmpz_lcm(fmpq_numref(common), fmpq_numref(common), fmpq_numref(below.base->number));
        fractions++;
    }
    bool worthwhile = fractions == sum->count && rational_bits(common) <= DENOMINATOR_MAX_BITS;
    return worthwhile ? formula_number(algebra, common) : algebra->one;
}

static void print_sum(Printer *printer, const Formula *x, Level level) {
    Algebra *algebra = printer->algebra;
    x = join_sums(algebra, x);
    if (x->kind != FORMULA_ADD) {
        printer_write(printer, x, level);
        return;
    }
    const Formula *denominator = shared_denominator(algebra, x);
    if (denominator != algebra->one) {
        print_scaled_sum(printer, formula_divide(algebra, algebra->one, denominator),
                         formula_multiply(algebra, x, denominator), level);
        return;
    }
    g_autoptr(GArray) groups = arrange_sum(algebra, x);
    open_if(printer, level > LEVEL_SUM);
    for (guint i = 0; i < groups->len && printer->out->len < printer->limit; i++) {
        Group group = g_array_index(groups, Group, i);
        bool negative = looks_negative(algebra, group.terms);
        g_string_append(printer->out, i == 0 ? (negative ? "-" : "") : negative ? " - " : " + ");
        const Formula *terms = negative ? formula_negate(algebra, group.terms) : group.terms;
        if (group.common == algebra->one)
            printer_write(printer, terms, LEVEL_PRODUCT);
        else
            print_scaled_sum(printer, group.common, terms, LEVEL_PRODUCT);
    }
    close_if(printer, level > LEVEL_SUM);
}

// Each term goes to the side where it is positive, and a lone number to the right.
static void print_comparison(Printer *printer, const Formula *x, bool negated, Level level) {
    static const char *const SIGNS[][2][2] = {
        {{" == ", " = "}, {" == ", " = "}},
        {{" > ", " > "}, {" < ", " < "}},
        {{" >= ", " \\ge "}, {" <= ", " \\le "}},
        {{" != ", " \\ne "}, {" != ", " \\ne "}},
    };
    Algebra *algebra = printer->algebra;
    const Formula *left = algebra->zero;
    Operands terms = operands_of(FORMULA_ADD, x->args);
    for (size_t i = 0; i < terms.count; i++)
        if (!looks_negative(algebra, terms.items[i]))
            left = formula_add(algebra, left, terms.items[i]);
    const Formula *right = formula_subtract(algebra, left, x->args[0]);
    bool flipped = formula_is_number(left);
    const char *const *sign = SIGNS[negated ? 3 : x->kind - FORMULA_IS_ZERO][flipped];
    open_if(printer, level > LEVEL_COMPARISON);
    printer_write(printer, flipped ? right : left, LEVEL_SUM);
    put(printer, sign[0], sign[1]);
    printer_write(printer, flipped ? left : right, LEVEL_SUM);
    close_if(printer, level > LEVEL_COMPARISON);
}

static void print_connective(Printer *printer, const Formula *x, Level level) {
    Level own = x->kind == FORMULA_OR ? LEVEL_OR : x->kind == FORMULA_AND ? LEVEL_AND : LEVEL_NOT;
    open_if(printer, level > own);
    for (size_t i = 0; i < x->count && printer->out->len < printer->limit; i++) {
        if (own == LEVEL_NOT)
            put(printer, "not ", "\\lnot ");
        else if (i > 0)
            put(printer, own == LEVEL_OR ? " or " : " and ",
                own == LEVEL_OR ? " \\lor " : " \\land ");
        printer_write(printer, x->args[i], own + 1);
    }
    close_if(printer, level > own);
}

void printer_write(Printer *printer, const Formula *x, Level level) {
    if (printer->out->len >= printer->limit)
        return;
    for (size_t i = 0; i < MAX_LETS; i++)
        if (x == printer->named[i]) {
            g_string_append(printer->out, printer->let_names[i]);
            return;
        }
    if (printer->roundings && (x->kind == FORMULA_FLOOR || x->kind == FORMULA_CEIL))
        formulas_add(printer->roundings, x);
    const char *index = x->kind == FORMULA_VARIABLE ? index_name(printer, x) : NULL;
    if (formula_is_number(x) && x->sort == SORT_NAT) {
        print_integer(printer, fmpq_numref(x->number));
    } else if (x->kind == FORMULA_UNDEFINED) {
        put(printer, "(1/0)", "\\bot");
    } else if (x->kind == FORMULA_VARIABLE || x->kind == FORMULA_SYMBOL) {
        print_name(printer, index && *index ? index : x->name);
    } else if (x->kind == FORMULA_CALL && x->args[0]->kind == FORMULA_SYMBOL &&
               x->args[0]->name[0] == '<') { // it has no name that a user knows
        put(printer, "...", "\\ldots");
    } else if (x->kind == FORMULA_ADD) {
        print_sum(printer, x, level);
    } else if (formula_is_number(x) || x->kind == FORMULA_MULTIPLY || x->kind == FORMULA_POWER) {
        print_product(printer, x, level);
    } else if (x->kind >= FORMULA_IS_ZERO && x->kind <= FORMULA_IS_NONNEGATIVE) {
        print_comparison(printer, x, false, level);
    } else if (x->kind == FORMULA_NOT && x->args[0]->kind == FORMULA_IS_ZERO) {
        print_comparison(printer, x->args[0], true, level);
    } else if (x->kind >= FORMULA_NOT && x->kind <= FORMULA_OR) {
        print_connective(printer, x, level);
    } else if (x->kind == FORMULA_BOUNDED) {
        printer_write(printer, x->args[0], level);
    } else {
        bool wrapped = x->kind == FORMULA_IF && level > LEVEL_ANY;
        open_if(printer, wrapped);
        print_template(printer, x);
        close_if(printer, wrapped);
    }
}
