#include "driver/derivative.h"

#include <math.h>

#include "ir/jacobian.h"
#include "optimize/optimize.h"

static const IrProgram *differentiate(Job *job, const IrProgram *program, GError **error) {
    program = program ? ir_jacobian(job->arena, program, error) : NULL;
    return program && pass_end_with_ir(job->log, PASS_JACOBIAN, program, error) ? program : NULL;
}

const IrProgram *derivative_program(Job *job, const NamedNetwork *network) {
    g_autoptr(GError) error = NULL;
    const IrProgram *program =
        differentiate(job, optimize_graph(job->arena, network->graph, job->log, &error), &error);
    if (!program)
        diagnostics_add_gerror(job->diagnostics, network->span, error);
    return program;
}

static const char *report_of(Arena *arena, const Plan *plan) {
    if (isinf(plan->rounding_bound))
        return "  jacobian    no bound is proved\n";
    return arena_printf(arena,
                        "  jacobian    rounding at most %s, with any jump at a kink (proved)\n",
                        prepare_bound_text(arena, plan->rounding_bound));
}

static bool prepare_in_place(Job *job, Prepared *prepared, GError **error) {
    const Plan *plan = prepared->plan;
    if (plan->arithmetic == ARITHMETIC_WIDE)
        return FAIL(error, ERROR_INPUT,
                    "a Jacobian is computed in floating point, but this network is in fixed point; "
                    "--precision f64 builds both, with a looser bound");
    prepared->contract.claim = NULL;
    prepared->program = differentiate(job, prepared->program, error);
    if (!prepared->program)
        return false;
    Precision precision = {.kind =
                               plan_float_type(plan) == FLOAT_F32 ? PRECISION_F32 : PRECISION_F64};
    prepared->plan = plan_choose(job->arena, prepared->program, prepared->contract.domain, plan->io,
                                 precision, INFINITY, error);
    pass_log_time(job->log, "plan");
    prepared->report = prepared->plan ? report_of(job->arena, prepared->plan) : NULL;
    return prepared->plan;
}

const Prepared *derivative_prepare(Job *job, const NamedNetwork *network,
                                   const Prepared *prepared) {
    Prepared *derivative = g_hash_table_lookup(job->derivatives, prepared);
    if (derivative)
        return derivative;
    g_autoptr(GError) error = NULL;
    derivative = arena_copy(job->arena, prepared, 1, sizeof *prepared);
    if (!prepare_in_place(job, derivative, &error)) {
        diagnostics_add_gerror(job->diagnostics, network->span, error);
        return NULL;
    }
    g_hash_table_insert(job->derivatives, (void *)prepared, derivative);
    return derivative;
}
