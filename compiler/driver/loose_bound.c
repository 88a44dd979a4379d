// A bound is loose if it is past a hundredth of the largest sampled output. Then a short search
// measures the real error, and the analysis is asked about f64 and, failing that, fixed point.
#include "driver/loose_bound.h"

#include <math.h>

#include "contract/contract.h"
#include "verify/search.h"

enum { USEFUL_RATIO = 100, ADVISED_DIGITS = 6 };
enum { MEASURED_POINTS = 64, MEASURING_WORK = 1 << 21, MEASURING_FIRST_WORK = 1 << 22 };

static bool search_briefly(Arena *arena, const Prepared *prepared, const struct nn_info *native,
                           size_t points, Searched *searched) {
    Prepared unclaimed = *prepared;
    unclaimed.contract.claim = NULL;
    SearchOptions options = {.native = native,
                             .most_points = points,
                             .most_work = MEASURING_WORK,
                             .most_first_work = MEASURING_FIRST_WORK};
    return search_network(arena, &unclaimed, &options, searched, NULL) && searched->points > 0;
}

// False if the network is too large for that to be quick.
static bool append_measurement(GString *text, Job *job, const NamedNetwork *network,
                               const Prepared *prepared, const struct nn_info *native) {
    g_autoptr(Arena) arena = arena_new();
    Searched searched;
    if (!native && search_briefly(arena, prepared, NULL, 1, &searched))
        native = job_load(job, network, prepared);
    if (!native || !search_briefly(arena, prepared, native, MEASURED_POINTS, &searched)) {
        g_string_append(text, "  measured    not in a build of this size; nnc verify does that\n");
        return false;
    }
    g_string_append_printf(text, "  measured    %.3g at worst at %zu point%s (not proved)\n",
                           searched.rounding.error, searched.points,
                           searched.points == 1 ? "" : "s");
    return true;
}

static double bound_with(const Prepared *prepared, PrecisionKind kind, double tolerance) {
    g_autoptr(Arena) arena = arena_new();
    const Contract *contract = &prepared->contract;
    const Plan *plan = plan_choose(arena, prepared->program, contract->domain, contract->io,
                                   (Precision){.kind = kind}, tolerance, NULL);
    return plan ? plan->rounding_bound : INFINITY;
}

static void append_advice(GString *text, Arena *arena, const Prepared *prepared, double largest,
                          bool small) {
    double bound = plan_float_type(prepared->plan) == FLOAT_F32
                       ? bound_with(prepared, PRECISION_F64, INFINITY)
                       : INFINITY;
    if (bound * USEFUL_RATIO <= largest) {
        g_string_append_printf(text, "  tighter     --precision f64 proves at most %s\n",
                               prepare_bound_text(arena, bound));
        return;
    }
    double tolerance = pow(10, floor(log10(largest)) - ADVISED_DIGITS);
    bound = small ? bound_with(prepared, PRECISION_AUTO, tolerance) : tolerance;
    if (isfinite(bound))
        g_string_append_printf(
            text, "  tighter     --precision auto --tolerance %g %s %s, in slower fixed point\n",
            tolerance, small ? "proves at most" : "asks for a proof of",
            prepare_bound_text(arena, bound));
}

const char *loose_bound_report(Job *job, const NamedNetwork *network, const Prepared *prepared,
                               const struct nn_info *native) {
    double useful = USEFUL_RATIO * prepared->plan->rounding_bound;
    double largest = contract_sample_outputs(prepared->program, &prepared->contract, useful);
    if (largest >= useful || largest == 0)
        return prepared->report;
    g_autoptr(GString) text = g_string_new(prepared->report);
    if (isfinite(useful))
        g_string_append_printf(
            text, "              which says little: sampled outputs reach only %.3g\n", largest);
    bool small = append_measurement(text, job, network, prepared, native);
    append_advice(text, job->arena, prepared, largest, small);
    return arena_printf(job->arena, "%s", text->str);
}
