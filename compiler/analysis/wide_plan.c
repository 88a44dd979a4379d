// Chooses the fixed-point formats. Scales follow from what each value's error costs at the outputs,
// and lengths from the values' ranges over everything that the guard lets in.
#include "analysis/wide_plan.h"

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
                planner->formats[callee->index][callee->outputs[j % callee->output_count]].scale;
    }
}

static void inherit_all_scales(const Planner *planner) {
    for (size_t i = 0; i < planner->program->function_count; i++)
        inherit_scales(planner, planner->program->functions[i]);
}

// The bound is linear in the last places while they are small, so one correction is usually all.
static bool refine_scales(Planner *planner, double tolerance) {
    for (int attempt = 0; attempt < 8; attempt++) {
        Real excess = examine(planner, 0, false).error / ((Real)tolerance / 2);
        if (excess <= 1 || isinf(excess))
            return excess <= 1;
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

// A value that is zero on the whole domain still needs a scale that suits it outside, and one that
// is zero everywhere may have any.
static bool scales_for_bits(Planner *planner, slong bits) {
    if (isinf(examine(planner, planner->plan->input_limit, true).peak))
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

// The pass over the guard's whole range comes last, since it leaves the tops that the code needs.
static bool prove(Planner *planner, WidePlan *wide) {
    analysis_conclude(planner->analysis, examine(planner, 0, false), planner->plan);
    if (isinf(examine(planner, planner->plan->input_limit, false).peak))
        return false;
    wide->most_bits = 1;
    for (size_t i = 0; i < planner->count; i++)
        wide->most_bits = MAX(wide->most_bits, wide_bits(planner->all[i]));
    return wide->most_bits <= LIMIT_WIDE_BITS;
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

bool wide_plan_complete(Arena *arena, const IrProgram *program, slong bits, double tolerance,
                        Plan *plan, GError **error) {
    Rounding io = rounding_for_float(plan->io);
    if (bits == 0 && tolerance < 4 * io.tiny)
        return FAIL(error, ERROR_INPUT, "the tolerance %g is below what %s outputs can hold",
                    tolerance, float_name(plan->io));

    g_autoptr(Analysis) analysis = analysis_new(program);
    Planner planner = {.program = program, .analysis = analysis, .plan = plan};
    allocate_formats(arena, &planner);
    WidePlan *wide = ARENA_NEW(arena, WidePlan, 1);
    wide->formats = planner.formats;
    plan->wide = wide;
    Real radius = MAX(analysis_domain_radius(program, plan), 1);
    plan->input_limit = (double)MIN(ldexpl(radius, HEADROOM_BITS), io.largest);

    Finding ranges = examine(&planner, 0, true);
    analysis_conclude(analysis, ranges, plan);
    bool scaled = !isinf(ranges.peak) && (bits ? scales_for_bits(&planner, bits)
                                               : scales_for_tolerance(&planner, tolerance));
    if (scaled && prove(&planner, wide) && (bits || plan->rounding_bound <= tolerance))
        return true;
    const char *mend = "--precision f64 builds it without a useful bound";
    if (planner.gave_up)
        return FAIL(error, ERROR_LIMIT,
                    "the network takes too many steps for its rounding error to be bounded; %s",
                    mend);
    return FAIL(error, ERROR_LIMIT,
                "the network's values would need more than %d bits, which is the limit; %s",
                LIMIT_WIDE_BITS, mend);
}
