#include "driver/prepare.h"

#include <float.h>
#include <math.h>

#include "analysis/quantized.h"
#include "contract/contract.h"
#include "driver/settle_claim.h"
#include "graph/domain.h"
#include "numeric/decimal.h"
#include "numeric/floats.h"
#include "optimize/optimize.h"
#include "support/stop.h"
#include "verify/search.h"
#include "verify/strays.h"

enum { SPOT_POINTS = 128, SPOT_WORK = 1 << 20, SPOT_FIRST_WORK = 1 << 26 };
enum { NEAR_OVERFLOW_BITS = 16, MOST_TARGET_SHOWN = 60 };

const char *prepare_bound_text(Arena *arena, double bound) {
    if (isinf(bound))
        return "none";
    g_auto(Rational) exact = RATIONAL_ZERO;
    rational_set_double(exact, nextafter(bound, 0)); // the last bit is its own rounding upward
    return decimal_text(arena, exact, 3, MPFR_RNDU);
}

static const char *arithmetic_source(const Prepared *prepared, const PrepareOptions *options) {
    if (options->precision.kind == PRECISION_I16 && prepared->plan->arithmetic != ARITHMETIC_I16)
        return "no layer gains from i16";
    if (options->precision.kind != PRECISION_AUTO)
        return "from --precision";
    return isinf(prepared->contract.tolerance) ? "the I/O type"
                                               : "the cheapest within the tolerance";
}

static const char *shortened(Arena *arena, const char *text) {
    if (g_utf8_strlen(text, -1) <= MOST_TARGET_SHOWN)
        return text;
    int bytes = (int)(g_utf8_offset_to_pointer(text, MOST_TARGET_SHOWN) - text);
    return arena_printf(arena, "%.*s...", bytes, text);
}

static const char *contract_report(Arena *arena, const Contract *contract, size_t spot_points) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_append_printf(text, "  domain      %s (%s)\n", domain_text(arena, contract->domain),
                           contract->domain_source);
    if (contract->claim)
        g_string_append_printf(text, "  claim       within %s of %s (%s%s)\n",
                               prepare_bound_text(arena, rational_to_float(contract->claim->within,
                                                                           FLOAT_F64, MPFR_RNDU)),
                               shortened(arena, contract->claim->text),
                               standing_text(contract->claim->standing),
                               spot_points ? arena_printf(arena, "; checked at %zu point%s",
                                                          spot_points, spot_points == 1 ? "" : "s")
                                           : "");
    if (contract->claim && contract->claim->assumes)
        g_string_append_printf(text, "  assumes     %s\n", contract->claim->assumes);
    g_string_append_printf(
        text, "  tolerance   %s (%s)\n",
        isinf(contract->tolerance) ? "none" : arena_printf(arena, "%.3g", contract->tolerance),
        contract->tolerance_source);
    return arena_printf(arena, "%s", text->str);
}

static void append_layers(GString *text, const QuantizedPlan *layers) {
    static const char *const reasons[] = {[LAYER_NARROW] = "too narrow to gain",
                                          [LAYER_SPARSE] = "too sparse to gain",
                                          [LAYER_SLIDES] = "of convolutions",
                                          [LAYER_EXTREME] = "too large"};
    size_t all = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        all += layers->weights[i];
    g_string_append_printf(text, "  layers      %zu in i16, with %zu of %zu weights",
                           layers->counts[LAYER_QUANTIZED], layers->weights[LAYER_QUANTIZED], all);
    const char *before = "; in f32,";
    for (size_t i = LAYER_NARROW; i < G_N_ELEMENTS(reasons); i++)
        if (layers->counts[i] > 0) {
            g_string_append_printf(text, "%s %zu %s", before, layers->counts[i], reasons[i]);
            before = ",";
        }
    g_string_append_c(text, '\n');
}

static const char *plan_report(Arena *arena, const Prepared *prepared,
                               const PrepareOptions *options) {
    const Plan *plan = prepared->plan;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_append_printf(text, "  arithmetic  %s (%s)\n", plan_arithmetic_name(arena, plan),
                           arithmetic_source(prepared, options));
    if (plan->quantized)
        append_layers(text, plan->quantized);
    if (plan->undefined)
        g_string_append_printf(
            text, "  rounding    no bound is proved ('%s' may be undefined on the domain)\n",
            plan->undefined);
    else if (isinf(plan->rounding_bound))
        g_string_append(text, "  rounding    no bound is proved\n");
    else
        g_string_append_printf(text, "  rounding    at most %s (proved)\n",
                               prepare_bound_text(arena, plan->rounding_bound));
    return arena_printf(arena, "%s", text->str);
}

// Ranges can be loose by many powers of two, so some sampled output must come near as well.
static bool output_may_overflow(const Prepared *prepared) {
    double near = ldexp(float_largest(prepared->plan->io), -NEAR_OVERFLOW_BITS);
    return prepared->plan->output_may_overflow &&
           contract_sample_outputs(prepared->program, &prepared->contract, near) >= near;
}

static void warn_of_plan(Arena *arena, const Prepared *prepared) {
    const Plan *plan = prepared->plan;
    double tolerance = prepared->contract.tolerance;
    if (plan->rounding_bound > tolerance) {
        const char *finding = isinf(plan->rounding_bound)
                                  ? "no rounding bound is proved within"
                                  : arena_printf(arena, "the rounding bound is %s, past",
                                                 prepare_bound_text(arena, plan->rounding_bound));
        g_ptr_array_add(prepared->warnings,
                        arena_printf(arena, "in %s %s the tolerance of %.3g; see --precision auto",
                                     plan_arithmetic_name(arena, plan), finding, tolerance));
    }
    if (output_may_overflow(prepared))
        g_ptr_array_add(prepared->warnings,
                        arena_printf(arena,
                                     "on the domain an output may be past the range of %s, and "
                                     "would then be an infinity",
                                     float_name(plan->io)));
}

static bool spot_check(const Prepared *prepared, size_t *points, GError **error) {
    g_autoptr(Arena) scratch = arena_new();
    SearchOptions options = {
        .most_points = SPOT_POINTS, .most_work = SPOT_WORK, .most_first_work = SPOT_FIRST_WORK};
    Searched searched;
    if (!search_network(scratch, prepared, &options, &searched, error))
        return false;
    *points = searched.points;
    if (searched.points == 0)
        g_ptr_array_add(prepared->warnings,
                        "the network is too large for a spot check of its claim; try nnc verify");
    return !searched.approximation.violated ||
           search_refute_claim(prepared, &searched.approximation, error);
}

// These passes dump the lines that they add to the report.
static void end_with_report(Arena *arena, PassLog *log, PassId pass, Prepared *prepared,
                            const char *lines) {
    GString *dump = pass_end(log, pass);
    if (dump)
        g_string_append(dump, lines);
    prepared->report = arena_printf(arena, "%s%s", prepared->report, lines);
}

const Prepared *prepare_network(Arena *arena, const Graph *graph, const PrepareOptions *options,
                                PassLog *log, GError **error) {
    Prepared *prepared = ARENA_NEW(arena, Prepared, 1);
    Contract *contract = &prepared->contract;
    prepared->graph = graph;
    prepared->report = "";
    prepared->warnings = arena_pointer_array(arena);
    prepared->program = optimize_graph(arena, graph, log, error);
    if (!prepared->program ||
        !contract_settle_optimized(arena, graph, prepared->program, options, contract, error))
        return NULL;

    // A search that follows reports a false claim in its own way.
    bool searched = options->claim_is_searched_later;
    if (!settle_claim(arena, graph, prepared->program, searched ? CLAIM_THOROUGH : CLAIM_QUICK,
                      contract, searched ? NULL : error) &&
        !searched)
        return NULL;
    size_t spot_points = 0;
    if (contract->claim && contract->claim->standing != STANDING_PROVED && !searched &&
        !spot_check(prepared, &spot_points, error))
        return NULL;
    strays_find(arena, graph, contract, prepared->warnings);
    end_with_report(arena, log, PASS_CONTRACT, prepared,
                    contract_report(arena, contract, spot_points));

    if (!stop_check(arena, error))
        return NULL;
    prepared->plan = plan_choose(arena, prepared->program, contract->domain, contract->io,
                                 options->precision, contract->tolerance, error);
    if (!prepared->plan)
        return NULL;
    warn_of_plan(arena, prepared);
    end_with_report(arena, log, PASS_PLAN, prepared, plan_report(arena, prepared, options));
    return prepared;
}
