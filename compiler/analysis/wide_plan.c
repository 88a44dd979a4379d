// Chooses the formats. Scales follow from what each value's error costs at the outputs,
// and lengths from the values' ranges over everything that the guard lets in.
#include "analysis/wide_plan.h"

#include "analysis/float_parts.h"
#include "analysis/limits.h"
#include "analysis/rounding.h"
#include "analysis/sensitivity.h"
#include "support/error.h"

enum {
    HEADROOM_BITS = 20,     // the guard lets in inputs this far beyond the domain's radius, or 1
    MOST_SCALE = 15900,     // within the range of the analysis
    SMALL_OUTPUT_BITS = 26, // the least that an output keeps of its own range
};

typedef struct {
    const IrProgram *program;
    Analysis *analysis;
    Plan *plan;
    WideFormat **formats;
    WideFormat *all; // the same, end to end
    size_t count;
    bool gave_up;
    bool floats_by_choice;
    double least_error; // on the domain, of any pass with rounding
} Planner;

// The analysis of the domain, or with a radius, of all that is within it.
static Finding examine(Planner *planner, Real radius, bool exact) {
    for (size_t i = 0; i < planner->count; i++)
        planner->all[i].scale = CLAMP(planner->all[i].scale, -MOST_SCALE, MOST_SCALE);
    Finding finding = analysis_run(
        planner->analysis, (Question){planner->plan, radius, planner->formats, .exact = exact});
    planner->gave_up |= finding.work > LIMIT_ANALYSIS_WORK;
    return finding;
}

// A call's results are copies of the callee's.
static void inherit_scales(const Planner *planner, const IrFunction *function) {
    WideFormat *formats = planner->formats[function->index];
    for (size_t i = 0; i < function->instruction_count; i++) {
        const IrInstruction *instruction = &function->instructions[i];
        WideFormat *results = formats + instruction->result;
        const IrFunction *callee = ir_callee(instruction);
        for (size_t j = 0; callee && j < instruction->result_count; j++)
            results[j].scale =
                planner
                    ->formats[callee->index]
                             [callee->outputs[j * callee->output_count / instruction->result_count]]
                    .scale;
    }
}

static void inherit_all_scales(const Planner *planner) {
    for (size_t i = 0; i < planner->program->function_count; i++)
        inherit_scales(planner, planner->program->functions[i]);
}

// The bound is linear in the last places while they are small, so one correction is usually all.
// Finer scales leave fewer values in f64; those that must stay may take the whole tolerance.
static bool refine_scales(Planner *planner, double tolerance) {
    for (int attempt = 0; attempt < 8; attempt++) {
        float_parts_choose(planner->program, planner->formats, planner->floats_by_choice);
        Real error = examine(planner, 0, false).error, excess = error / ((Real)tolerance / 2);
        planner->least_error = MIN(planner->least_error, (double)error);
        if (isinf(excess) || excess <= (attempt < 2 ? 1 : 1.99))
            return !isinf(excess);
        for (size_t i = 0; i < planner->count; i++)
            planner->all[i].scale += real_exponent(excess) + (attempt > 0 ? 4 << attempt : 0);
    }
    return false;
}

// One tolerance serves all outputs, yet a small one beside large ones must keep its digits too.
static Real *weigh_outputs(const Planner *planner, double tolerance) {
    const Plan *plan = planner->plan;
    size_t count = ir_entry(planner->program)->output_count;
    Real *weights = g_new(Real, count + 1), largest = 0;
    for (size_t i = 0; i < count; i++) {
        weights[i] = MAX(-plan->output_low[i], plan->output_high[i]);
        largest = MAX(largest, weights[i]);
    }
    Real served = MIN(largest, ldexpl(tolerance, SMALL_OUTPUT_BITS));
    for (size_t i = 0; i < count; i++)
        weights[i] = weights[i] > DBL_MIN && weights[i] < served ? served / weights[i] : 1;
    return weights;
}

static bool scales_for_tolerance(Planner *planner, double tolerance) {
    g_autofree Real *weights = weigh_outputs(planner, tolerance);
    if (!sensitivity_set_scales(planner->program, weights, planner->formats))
        return false;
    for (size_t i = 0; i < planner->count; i++)
        planner->all[i].scale += 4 - ilogb(tolerance);
    inherit_all_scales(planner);
    return refine_scales(planner, tolerance);
}

static Real usual_limit(const Planner *planner) {
    Real radius = MAX(analysis_domain_radius(planner->program, planner->plan), 1);
    return MIN(ldexpl(radius, HEADROOM_BITS), rounding_for_float(planner->plan->io).largest);
}

// A value that is zero on the whole domain still needs a scale that suits it outside, and one that
// is zero everywhere may have any.
static bool scales_for_bits(Planner *planner, slong bits) {
    if (isinf(examine(planner, usual_limit(planner), true).peak))
        return false;
    for (WideFormat *format = planner->all; format < planner->all + planner->count; format++)
        format->scale = format->top < -MOST_SCALE ? 0 : HEADROOM_BITS - format->top;
    examine(planner, 0, true);
    for (size_t i = 0; i < planner->count; i++) {
        WideFormat *format = &planner->all[i];
        format->scale = (int32_t)bits + MIN(format->scale, -format->top);
    }
    inherit_all_scales(planner);
    return true;
}

static int most_bits(const Planner *planner) {
    int bits = 1;
    for (size_t i = 0; i < planner->count; i++)
        bits = MAX(bits, wide_bits(planner->all[i]));
    return bits;
}

// Halves the bits of headroom.
static Real nearer_limit(Real radius, Real domain) {
    return domain > 0 ? ldexpl(domain, ilogbl(radius / domain) / 2) : 0;
}

// Sets the guard's limit. A network that grows faster than linearly may not reach the usual one.
static bool find_tops(Planner *planner) {
    Plan *plan = planner->plan;
    Real domain = analysis_domain_radius(planner->program, plan);
    for (Real radius = usual_limit(planner);; radius = nearer_limit(radius, domain)) {
        plan->input_limit = (double)radius;
        if (!isinf(examine(planner, radius, false).peak) && most_bits(planner) <= LIMIT_WIDE_BITS)
            return true;
        if (radius == domain || ir_grows_linearly(planner->program))
            return false;
    }
}

// The pass over the guard's whole range comes last, since it leaves the tops that the code needs.
static bool prove(Planner *planner, WidePlan *wide) {
    analysis_conclude(planner->analysis, examine(planner, 0, false), planner->plan);
    if (!find_tops(planner))
        return false;
    wide->most_bits = most_bits(planner);
    wide->has_floats = false;
    for (size_t i = 0; i < planner->count; i++)
        wide->has_floats |= planner->all[i].floating;
    return true;
}

static void allocate_formats(Arena *arena, Planner *planner) {
    const IrProgram *program = planner->program;
    for (size_t i = 0; i < program->function_count; i++)
        planner->count += program->functions[i]->value_count;
    planner->all = ARENA_NEW(arena, WideFormat, planner->count);
    planner->formats = ARENA_NEW(arena, WideFormat *, program->function_count);
    for (size_t i = 0, start = 0; i < program->function_count; i++) {
        planner->formats[i] = planner->all + start;
        start += program->functions[i]->value_count;
    }
}

static bool choose_formats(Planner *planner, WidePlan *wide, slong bits, double tolerance) {
    float_parts_choose(planner->program, planner->formats, false);
    Finding ranges = examine(planner, 0, true);
    analysis_conclude(planner->analysis, ranges, planner->plan);
    bool scaled = !isinf(ranges.peak) && (bits ? scales_for_bits(planner, bits)
                                               : scales_for_tolerance(planner, tolerance));
    return scaled && prove(planner, wide) && (bits || planner->plan->rounding_bound <= tolerance);
}

static bool refuse(const Planner *planner, double tolerance, GError **error) {
    const char *mend = "--precision f64 builds it without a useful bound";
    const char *floating = ir_floating_operation(planner->program);
    if (planner->gave_up)
        return FAIL(error, ERROR_LIMIT,
                    "the network takes too many steps for its rounding error to be bounded; %s",
                    mend);
    if (floating && planner->least_error > tolerance && !isinf(planner->least_error))
        return FAIL(error, ERROR_INPUT,
                    "'%s' has no fixed-point code, and in f64 it leaves a rounding bound of %.3g, "
                    "above the tolerance %.3g; a looser --tolerance or --precision f64 builds it",
                    floating, planner->least_error, tolerance);
    if (floating)
        return FAIL(error, ERROR_INPUT,
                    "'%s' has no fixed-point code, and in f64 it may overflow or be undefined for "
                    "inputs as large as the domain's, of either sign; %s",
                    floating, mend);
    return FAIL(error, ERROR_LIMIT,
                "the network's values would need more than %d bits, which is the limit; %s",
                LIMIT_WIDE_BITS, mend);
}

bool wide_plan_complete(Arena *arena, const IrProgram *program, slong bits, double tolerance,
                        Plan *plan, GError **error) {
    Rounding io = rounding_for_float(plan->io);
    if (bits == 0 && tolerance < 4 * io.tiny)
        return FAIL(error, ERROR_INPUT, "the tolerance %g is below what %s outputs can hold",
                    tolerance, float_name(plan->io));

    g_autoptr(Analysis) analysis = analysis_new(program);
    Planner planner = {.program = program,
                       .analysis = analysis,
                       .plan = plan,
                       .floats_by_choice = bits == 0,
                       .least_error = INFINITY};
    allocate_formats(arena, &planner);
    WidePlan *wide = ARENA_NEW(arena, WidePlan, 1);
    wide->formats = planner.formats;
    plan->wide = wide;
    if (choose_formats(&planner, wide, bits, tolerance))
        return true;
    // What f64 serves on the domain may overflow it farther out.
    bool retries = planner.floats_by_choice && !planner.gave_up;
    planner.floats_by_choice = false;
    return (retries && choose_formats(&planner, wide, bits, tolerance)) ||
           refuse(&planner, tolerance, error);
}
