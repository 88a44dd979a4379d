#include "verify/verify.h"
#include "ir/interpret.h"

#include "graph/domain.h"
#include "graph/evaluate.h"
#include "graph/sample.h"
#include "support/stop.h"

enum {
    DEFAULT_POINTS = 20000,
    DEFAULT_WORK = 1 << 28,
    REPEATED_POINTS = 200,
    REPEATED_STEPS = 1 << 28,
};

#define FIRST_WORK ((uint64_t)1 << 33)

// False if the point takes more than `steps`, or is a disagreement.
static bool repeat_point(Arena *arena, const Prepared *prepared, const fmpq *x, uint64_t steps,
                         Verification *result) {
    const Graph *graph = prepared->graph;
    g_autoptr(Arena) scratch = arena_new();
    fmpq *judged = arena_rationals(scratch, graph->outputs);
    fmpq *optimized = arena_rationals(scratch, graph->outputs);
    if (!graph_evaluate(graph, judged, x, &(EvaluateOptions){.max_steps = steps}, NULL))
        return false;
    if (!ir_interpret(prepared->program, NULL, optimized, x))
        return false;
    result->repeated++;
    for (size_t i = 0; i < graph->outputs && !result->disagreement; i++)
        if (!(graph->smooth ? graph_values_agree(&optimized[i], &judged[i])
                            : fmpq_equal(&optimized[i], &judged[i])))
            result->disagreement = arena_copy_rationals(arena, x, graph->inputs);
    return !result->disagreement;
}

// The n-th further point may take an n-th of the steps, or so, which bounds their total.
static void repeat_points(Arena *arena, const Prepared *prepared, uint32_t seed,
                          Verification *result) {
    const Worst *worst[] = {&result->searched.approximation, &result->searched.rounding};
    for (size_t i = 0; i < G_N_ELEMENTS(worst); i++)
        if (worst[i]->found && !repeat_point(arena, prepared, worst[i]->point, 0, result))
            return;

    Sampler *sampler = sampler_new(arena, prepared->contract.domain, prepared->contract.io, ~seed);
    fmpq *exact = arena_rationals(arena, sampler->count);
    for (size_t i = 0; i < MIN(REPEATED_POINTS, result->searched.points / 8); i++) {
        sampler_draw_exact(sampler, (SampleKind)(i % SAMPLE_KINDS), exact);
        if (stop_is_asked(arena) ||
            !repeat_point(arena, prepared, exact, REPEATED_STEPS / (i + 1), result))
            return;
    }
}

bool verify_network(Arena *arena, const Prepared *prepared, const struct nn_info *native,
                    const VerifyOptions *options, Verification *result, GError **error) {
    SearchOptions search = {.native = native,
                            .seed = options->seed,
                            .most_points = options->points ? options->points : DEFAULT_POINTS,
                            .most_work = options->points ? UINT64_MAX : DEFAULT_WORK,
                            .most_first_work = FIRST_WORK,
                            .progress = options->progress,
                            .data = options->data};
    *result = (Verification){0};
    if (!search_network(arena, prepared, &search, &result->searched, error))
        return false;
    if (result->searched.points == 0)
        return FAIL(error, ERROR_LIMIT, "the network is too large to evaluate exactly, even once");
    repeat_points(arena, prepared, options->seed, result);
    return true;
}

bool verify_passed(const Prepared *prepared, const Verification *result, GError **error) {
    g_autoptr(Arena) arena = arena_new();
    size_t inputs = prepared->graph->inputs;
    const Worst *rounding = &result->searched.rounding;
    if (result->disagreement)
        return FAIL(error, ERROR_SYSTEM,
                    "at %s the optimized program is not the network; this is a fault in nnc",
                    domain_point_text(arena, result->disagreement, inputs));
    if (rounding->violated)
        return FAIL(error, ERROR_SYSTEM,
                    "at %s the code gives %.17g for %.17g in output %zu, past its proved bound; "
                    "this is a fault in nnc",
                    domain_point_text(arena, rounding->point, inputs), rounding->value,
                    rounding->expected, rounding->output + 1);
    if (prepared->contract.refutation)
        return FAIL(error, ERROR_INPUT, "%s", prepared->contract.refutation);
    return !result->searched.approximation.violated ||
           search_refute_claim(prepared, &result->searched.approximation, error);
}
