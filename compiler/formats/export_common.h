// What the writers share: rounded weights, and the domain and claim as text.
#pragma once

#include "formats/export.h"

// The columns of a row, zeros too, and then its bias, each the nearest number of `type`.
void export_round_row(const Affine *map, size_t row, FloatType type, double *entries);

// Rounded in `direction` where 17 digits don't hold it.
void export_append_bound(GString *out, const fmpq *bound, mpfr_rnd_t direction);

// One end of an input's interval. Where 17 digits don't hold it, it is rounded inward if the file
// states a claim, and else outward.
void export_append_end(GString *out, const ExportOptions *options, size_t input, bool upper);

// "within 0.001 of x^2 (proved)", on one line.
char *export_claim_text(const Claim *claim) G_GNUC_WARN_UNUSED_RESULT;

// Appends `marker`, `text` with its control characters made blanks, and a line break.
void export_append_comment(GString *out, const char *marker, const char *text);
