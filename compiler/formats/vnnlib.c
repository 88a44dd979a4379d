// VNN-LIB 1.0: inputs X_i within their bounds, and a disjunction of ways for an output Y_j to
// leave its range.
#include <string.h>

#include "formats/export_common.h"

// Verifiers decide inequalities to about 1e-6 of the values' scale.
enum { SLACK_BITS = 16, BOUND_BITS = 57 };

// SMT-LIB's decimals have no exponent and no sign.
static void append_decimal(GString *out, const fmpq *value, mpfr_rnd_t direction) {
    slong leading = fmpq_is_zero(value) ? 0 : rational_floor_log2(value);
    size_t places = MAX((BOUND_BITS - leading) * 3 / 10, 1);
    g_auto(Integer) scaled = {10};
    fmpz_pow_ui(scaled, scaled, places);
    fmpz_mul(scaled, scaled, fmpq_numref(value));
    (direction == MPFR_RNDU ? fmpz_cdiv_q : fmpz_fdiv_q)(scaled, scaled, fmpq_denref(value));
    bool negative = fmpz_sgn(scaled) < 0;
    g_string_append(out, negative ? "(- " : "");
    fmpz_abs(scaled, scaled);
    g_autofree char *digits = g_malloc(fmpz_sizeinbase(scaled, 10) + 2);
    for (size_t length = strlen(fmpz_get_str(digits, 10, scaled)); length <= places; length++)
        g_string_append_c(out, '0');
    g_string_append(out, digits);
    g_string_insert_c(out, (gssize)(out->len - places), '.');
    while (out->str[out->len - 1] == '0' && out->str[out->len - 2] != '.')
        g_string_truncate(out, out->len - 1);
    g_string_append(out, negative ? ")" : "");
}

static void append_escapes(GString *out, const Box *range, size_t output, double margin) {
    const fmpq *low = range->sides[output].low, *high = range->sides[output].high;
    g_auto(Rational) slack = {{1, 1}};
    g_auto(Rational) bound = RATIONAL_ZERO;
    for (int end = 0; end < 2; end++) {
        fmpq_abs(bound, end ? high : low);
        if (fmpq_cmp(bound, slack) > 0)
            fmpq_set(slack, bound);
    }
    rational_shift(slack, slack, -SLACK_BITS);
    rational_set_double(bound, margin);
    fmpq_add(slack, slack, bound);
    for (int end = 0; end < 2; end++) {
        g_string_append_printf(out, "    (and (%s Y_%zu ", end ? ">=" : "<=", output);
        (end ? fmpq_add : fmpq_sub)(bound, end ? high : low, slack);
        append_decimal(out, bound, end ? MPFR_RNDU : MPFR_RNDD);
        g_string_append(out, "))\n");
    }
}

GBytes *export_vnnlib(const char *name, const Box *domain, const Box *range, double margin) {
    GString *out = g_string_new("");
    export_append_comment(out, "; Written by nnc " NNC_VERSION ": ", name);
    g_string_append(out,
                    "; unsat confirms that the outputs stay in their range on the domain.\n\n");
    for (size_t i = 0; i < domain->count; i++)
        g_string_append_printf(out, "(declare-const X_%zu Real)\n", i);
    for (size_t i = 0; i < range->count; i++)
        g_string_append_printf(out, "(declare-const Y_%zu Real)\n", i);
    g_string_append_c(out, '\n');
    for (size_t i = 0; i < domain->count; i++)
        for (int end = 0; end < 2; end++) {
            g_string_append_printf(out, "(assert (%s X_%zu ", end ? "<=" : ">=", i);
            append_decimal(out, end ? domain->sides[i].high : domain->sides[i].low,
                           end ? MPFR_RNDU : MPFR_RNDD);
            g_string_append(out, "))\n");
        }
    g_string_append(out, "\n(assert (or\n");
    for (size_t i = 0; i < range->count; i++)
        append_escapes(out, range, i, margin);
    g_string_append(out, "))\n");
    return g_string_free_to_bytes(out);
}
