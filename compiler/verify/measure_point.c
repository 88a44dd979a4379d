#include "verify/measure_point.h"

#include <float.h>
#include <math.h>

#include "graph/domain.h"
#include "numeric/floats.h"
#include "support/error.h"

enum {
    FIRST_TARGET_BITS = 128,
    MOST_TARGET_BITS = 1 << 15,
    SMOOTH_DOUBT_BITS = 128, // a smooth network's exact value is right to far more than this
};

// An infinity is right if the bound lets the value reach the end of the type's range.
static Worst rounding_of(const Prepared *prepared, double value, const fmpq *exact) {
    bool single = prepared->plan->io == FLOAT_F32;
    Worst measured = {
        .found = true, .error = INFINITY, .value = value, .expected = rational_nearest(exact)};
    if (!isnan(value)) {
        double finite = isinf(value) ? copysign(float_largest(prepared->plan->io), value) : value;
        int exponent = MAX(finite == 0 ? INT_MIN : ilogb(finite), single ? -126 : -1022);
        g_auto(Rational) distance = RATIONAL_ZERO;
        g_auto(Rational) half_ulp = RATIONAL_ZERO;
        rational_set_double(distance, finite);
        fmpq_sub(distance, distance, exact);
        if (isinf(value) && (fmpq_sgn(distance) < 0) == (value > 0))
            fmpq_zero(distance);
        fmpq_abs(distance, distance);
        fmpq_one(half_ulp);
        rational_shift(half_ulp, half_ulp, exponent - (single ? FLT_MANT_DIG : DBL_MANT_DIG));
        fmpq_sub(distance, distance, half_ulp);
        measured.error = fmax(rational_to_float(distance, FLOAT_F64, MPFR_RNDU), 0);
    }
    measured.violated = measured.error > prepared->plan->rounding_bound;
    return measured;
}

bool measure_rounding(const Prepared *prepared, const struct nn_info *native, const double *x,
                      const fmpq *y, Worst *measured, GError **error) {
    FloatType type = prepared->plan->io;
    // One point and a batch may take different code, so both are judged. Rows of a batch too short
    // for its vectors may take the first again.
    enum { ROWS = 16 };
    size_t row_bytes = native->inputs * native->type;
    g_autofree void *in = g_malloc(ROWS * row_bytes + 1);
    g_autofree void *out = g_malloc((ROWS + 1) * native->outputs * native->type);
    for (size_t i = 0; i < ROWS * native->inputs; i++)
        float_store(type, in, i, x[i % native->inputs]);
    if (native->point(in, out) ||
        native->batch(ROWS, in, (char *)out + native->outputs * native->type))
        return FAIL(error, ERROR_SYSTEM, "the network's scratch memory could not be allocated");

    *measured = (Worst){0};
    for (size_t i = 0; i < 2 * native->outputs; i++) {
        Worst here = rounding_of(prepared, float_load(type, out, i), &y[i % native->outputs]);
        here.output = i % native->outputs;
        if (worst_exceeds(&here, measured))
            *measured = here;
    }
    return true;
}

// Gives whether the enclosure is narrow enough to be worth no more bits.
static bool approximation_of(const Prepared *prepared, const fmpq *exact, const arb_t target,
                             slong bits, Worst *measured) {
    arb_t distance, within;
    arb_init(distance);
    arb_init(within);
    arb_set_fmpq(distance, exact, bits);
    if (prepared->graph->smooth)
        arb_add_error_2exp_si(distance, -SMOOTH_DOUBT_BITS);
    arb_sub(distance, distance, target, bits);
    arb_abs(distance, distance);
    arb_set_fmpq(within, prepared->contract.claim->within, bits);

    double radius = mag_get_d(arb_radref(distance));
    double error = arf_get_d(arb_midref(distance), ARF_RND_NEAR);
    *measured = (Worst){.found = true,
                        .violated = arb_gt(distance, within),
                        .error = error > radius ? error : 0,
                        .value = rational_nearest(exact),
                        .expected = arf_get_d(arb_midref(target), ARF_RND_NEAR)};
    double scale = fmax(error, rational_nearest(prepared->contract.claim->within));
    bool settled = arb_is_finite(distance) && radius <= fmax(scale * 1e-9, scale > 0 ? 0 : 1e-30);
    arb_clear(distance);
    arb_clear(within);
    return settled;
}

bool measure_approximation(const Prepared *prepared, const fmpq *x, const fmpq *y, Worst *measured,
                           GError **error) {
    const Claim *claim = prepared->contract.claim;
    size_t outputs = prepared->graph->outputs;
    arb_ptr targets = _arb_vec_init(outputs);
    bool evaluated = true, settled = false;
    for (slong bits = FIRST_TARGET_BITS; evaluated && !settled && bits <= MOST_TARGET_BITS;
         bits *= 4) {
        evaluated = claim->target(claim->data, targets, x, bits, error);
        settled = true;
        *measured = (Worst){0};
        for (size_t i = 0; evaluated && i < outputs; i++) {
            Worst here;
            settled &= approximation_of(prepared, &y[i], &targets[i], bits, &here);
            here.output = i;
            if (worst_exceeds(&here, measured))
                *measured = here;
        }
    }
    _arb_vec_clear(targets, outputs);
    if (!evaluated && error) {
        g_autoptr(Arena) arena = arena_new();
        g_autofree char *cause = (*error)->message;
        (*error)->message = g_strdup_printf("%s, where the claim is checked at %s", cause,
                                            domain_point_text(arena, x, prepared->graph->inputs));
    }
    return evaluated;
}
