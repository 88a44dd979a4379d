#include "analysis/plan.h"

#include "analysis/drift.h"
#include "analysis/limits.h"
#include "analysis/quantized.h"
#include "analysis/rounding.h"
#include "support/error.h"

static const double *round_ends(Arena *arena, const Box *domain, FloatType type,
                                mpfr_rnd_t direction) {
    double *result = ARENA_NEW(arena, double, domain->count);
    double largest = (double)rounding_for_float(type).largest;
    for (size_t i = 0; i < domain->count; i++) {
        Interval side = domain->sides[i];
        double end =
            rational_to_float(direction == MPFR_RNDD ? side.low : side.high, type, direction);
        result[i] = CLAMP(end, -largest, largest);
    }
    return result;
}

// The radius, a power of two, at which a network with this peak at `radius` would just not
// overflow.
static Real predict_radius(Real radius, Real peak, Real largest, int spare_bits) {
    return ldexpl(1, ilogbl(radius * (largest / peak)) - spare_bits);
}

// For a network that grows faster than linearly: bisects the exponent between two radii.
static Real search_radius(Analysis *analysis, const Plan *plan, Real safe, Real unsafe,
                          Real largest) {
    while (unsafe > 4 * MAX(safe, FLT_MIN)) {
        Real radius = ldexpl(1, (ilogbl(MAX(safe, FLT_MIN)) + ilogbl(unsafe) + 1) / 2);
        radius = MIN(MAX(radius, 2 * safe), unsafe / 2);
        Real peak = analysis_run(analysis, (Question){.plan = plan, .radius = radius}).peak;
        *(peak <= largest ? &safe : &unsafe) = radius;
    }
    return safe;
}

// A radius up to which no input makes anything overflow, or else the domain's own. Far out a
// network grows linearly, so one pass nearly always predicts it. A costly one takes the pass over
// the domain.
static double float_input_limit(Analysis *analysis, const IrProgram *program, const Plan *plan,
                                Finding domain, Real largest) {
    enum { COSTLY_WORK = 1 << 24, COSTLY_SPARE_BITS = 16, ATTEMPTS = 8 };
    Real domain_radius = analysis_domain_radius(program, plan);
    Real radius = MIN(largest, rounding_for_float(plan->io).largest);
    if (domain.work > COSTLY_WORK && domain_radius > 0) {
        Real guess = predict_radius(domain_radius, domain.peak, largest, COSTLY_SPARE_BITS);
        radius = guess > domain_radius ? MIN(radius, guess) : radius;
    }
    for (int attempt = 0; attempt < ATTEMPTS && radius > MAX(domain_radius, FLT_MIN); attempt++) {
        Real peak = analysis_run(analysis, (Question){.plan = plan, .radius = radius}).peak;
        if (peak <= largest)
            return (double)radius;
        if (!ir_grows_linearly(program))
            return (double)search_radius(analysis, plan, domain_radius, radius, largest);
        if (isinf(peak))
            break;
        radius = predict_radius(radius, peak, largest, attempt * attempt);
    }
    return (double)domain_radius;
}

// Where overflow cannot be ruled out on the domain itself, nothing is proved, and the guard keeps
// out only what the type cannot hold.
static bool complete_float(Analysis *analysis, const IrProgram *program, double tolerance,
                           Plan *plan) {
    Real largest = rounding_for_float(plan_float_type(plan)).largest;
    Finding finding = analysis_run(analysis, (Question){.plan = plan});
    if (finding.peak > largest)
        finding.error = INFINITY;
    analysis_conclude(analysis, finding, plan);
    if (plan->rounding_bound > tolerance)
        return false;

    plan->input_limit = (double)MIN(largest, rounding_for_float(plan->io).largest);
    if (finding.peak <= largest)
        plan->input_limit = float_input_limit(analysis, program, plan, finding, largest);
    return true;
}

static bool choose_float(const IrProgram *program, PrecisionKind kind, double tolerance,
                         Plan *plan) {
    g_autoptr(Analysis) analysis = analysis_new(program);
    if (kind != PRECISION_AUTO)
        tolerance = INFINITY;
    if (kind == PRECISION_AUTO ? plan->io == FLOAT_F32 : kind != PRECISION_F64) {
        bool quantized = plan->quantized && plan->quantized->counts[LAYER_QUANTIZED] > 0;
        plan->arithmetic = quantized ? ARITHMETIC_I16 : ARITHMETIC_F32;
        if (complete_float(analysis, program, tolerance, plan))
            return true;
    }
    plan->arithmetic = ARITHMETIC_F64;
    return complete_float(analysis, program, tolerance, plan);
}

// Unless bits are forced, the plan has the findings of f64.
static bool allows_fixed_point(const IrProgram *program, Precision precision, const Plan *plan,
                               GError **error) {
    const char *operation = ir_floating_operation(program);
    if (!operation)
        return true;
    if (precision.kind == PRECISION_BITS)
        return FAIL(error, ERROR_INPUT,
                    "'%s' has no fixed-point code; the precision must be f32 or f64", operation);
    if (plan->undefined)
        return FAIL(error, ERROR_INPUT,
                    "'%s' may be undefined on the domain, so no rounding bound is proved; narrow "
                    "the domain, or --precision f64 builds it without one",
                    plan->undefined);
    return true;
}

const Plan *plan_choose(Arena *arena, const IrProgram *program, const Box *domain, FloatType io,
                        Precision precision, double tolerance, GError **error) {
    Plan *plan = ARENA_NEW(arena, Plan, 1);
    plan->io = io;
    plan->low = round_ends(arena, domain, io, MPFR_RNDD);
    plan->high = round_ends(arena, domain, io, MPFR_RNDU);
    plan->output_low = ARENA_NEW(arena, double, ir_entry(program)->output_count);
    plan->output_high = ARENA_NEW(arena, double, ir_entry(program)->output_count);
    if (precision.kind == PRECISION_I16)
        plan->quantized =
            quantized_choose(arena, program, precision.built_on ? precision.built_on : domain);
    if (precision.kind != PRECISION_BITS && choose_float(program, precision.kind, tolerance, plan))
        return drift_tighten(arena, program, plan);

    if (!allows_fixed_point(program, precision, plan, error))
        return NULL;
    plan->arithmetic = ARITHMETIC_WIDE;
    slong bits = precision.kind == PRECISION_BITS ? precision.bits : 0;
    return wide_plan_complete(arena, program, bits, tolerance, plan, error) ? plan : NULL;
}

double plan_output_magnitude(const IrProgram *program, const double *x) {
    size_t count = ir_entry(program)->output_count;
    g_autofree double *ends = g_new0(double, 2 * count);
    Plan plan = {.io = FLOAT_F64,
                 .arithmetic = ARITHMETIC_F64,
                 .low = x,
                 .high = x,
                 .output_low = ends,
                 .output_high = ends + count};
    g_autoptr(Analysis) analysis = analysis_new(program);
    analysis_conclude(analysis, analysis_run(analysis, (Question){.plan = &plan}), &plan);
    double magnitude = 0;
    for (size_t i = 0; i < 2 * count; i++)
        magnitude = fmax(magnitude, fabs(ends[i]));
    return magnitude;
}

const char *plan_arithmetic_name(Arena *arena, const Plan *plan) {
    if (plan->arithmetic == ARITHMETIC_WIDE)
        return arena_printf(arena, "fixed point of up to %d bits%s", plan->wide->most_bits,
                            plan->wide->has_floats ? ", and f64" : "");
    if (plan->arithmetic == ARITHMETIC_I16)
        return "i16";
    return plan->arithmetic == ARITHMETIC_F32 ? "f32" : "f64";
}

bool precision_parse(const char *text, Precision *precision, GError **error) {
    static const char *const names[] = {[PRECISION_AUTO] = "auto",
                                        [PRECISION_F32] = "f32",
                                        [PRECISION_F64] = "f64",
                                        [PRECISION_I16] = "i16"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_str_equal(text, names[i])) {
            *precision = (Precision){.kind = (PrecisionKind)i};
            return true;
        }
    gint64 bits = 0;
    if (!g_ascii_string_to_signed(text, 10, LIMIT_LEAST_FORCED_BITS, LIMIT_FORCED_BITS, &bits,
                                  NULL))
        return FAIL(
            error, ERROR_INPUT,
            "the precision '%s' is not auto, f32, f64, i16, or a number of bits from %d to %d",
            text, LIMIT_LEAST_FORCED_BITS, LIMIT_FORCED_BITS);
    *precision = (Precision){PRECISION_BITS, .bits = bits};
    return true;
}
