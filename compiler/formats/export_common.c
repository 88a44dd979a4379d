#include "formats/export_common.h"

#include "numeric/decimal.h"

void export_round_row(const Affine *map, size_t row, FloatType type, double *entries) {
    for (size_t column = 0; column < map->columns; column++)
        entries[column] = 0;
    for (size_t k = map->row_start[row]; k < map->row_start[row + 1]; k++)
        entries[map->column[k]] = rational_to_float(map->weight + k, type, MPFR_RNDN);
    entries[map->columns] = rational_to_float(map->bias + row, type, MPFR_RNDN);
}

void export_append_bound(GString *out, const fmpq *bound, mpfr_rnd_t direction) {
    decimal_append_rational(out, bound, 17, direction);
}

void export_append_end(GString *out, const ExportOptions *options, size_t input, bool upper) {
    const fmpq *low = options->domain->sides[input].low, *high = options->domain->sides[input].high;
    bool inward = options->claim && rational_to_float(low, FLOAT_F64, MPFR_RNDU) <
                                        rational_to_float(high, FLOAT_F64, MPFR_RNDD);
    export_append_bound(out, upper ? high : low, upper != inward ? MPFR_RNDU : MPFR_RNDD);
}

char *export_claim_text(const Claim *claim) {
    GString *text = g_string_new("within ");
    export_append_bound(text, claim->within, MPFR_RNDU);
    g_string_append_printf(text, " of %s (%s)", claim->text, standing_text(claim->standing));
    return g_string_free(text, FALSE);
}

void export_append_comment(GString *out, const char *marker, const char *text) {
    g_string_append(out, marker);
    for (; *text; text++)
        g_string_append_c(out, g_ascii_iscntrl(*text) ? ' ' : *text);
    g_string_append_c(out, '\n');
}
