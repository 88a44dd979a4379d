#include "driver/safety.h"

#include "claims/ties.h"
#include "graph/domain.h"
#include "ir/formula.h"
#include "numeric/decimal.h"
#include "optimize/optimize.h"

#define CHECK_STEPS ((uint64_t)1 << 32)

// The program, with the clause's terms as further outputs.
static const IrProgram *with_terms(Arena *arena, const IrProgram *program,
                                   const Satisfaction *clause, GError **error) {
    const IrFunction *network = ir_entry(program);
    uint32_t inputs = network->input_count, ports = inputs + network->output_count;
    IrBuilder *builder = ir_builder_new(arena);
    const IrFunction *terms =
        ir_formulas_function(builder, clause->terms, clause->term_count, ports, error);
    if (!terms)
        return NULL;
    IrValue *values = ARENA_NEW(arena, IrValue, ports + clause->term_count);
    for (size_t i = 0; i < ports + clause->term_count; i++)
        values[i] = i;
    ir_begin_function(builder, inputs);
    ir_append(builder,
              (IrInstruction){IR_CALL, .operand_count = inputs, values, .call = {network, 1}});
    ir_append(builder,
              (IrInstruction){IR_CALL, .operand_count = ports, values, .call = {terms, 1}});
    ir_end_function(builder, values + inputs, network->output_count + clause->term_count);
    const IrProgram *added = ir_finish(builder);
    size_t before = program->function_count, count = before + added->function_count;
    const IrFunction **functions = ARENA_NEW(arena, const IrFunction *, count);
    for (size_t i = 0; i < count; i++) {
        functions[i] = i < before ? program->functions[i] : added->functions[i - before];
        ((IrFunction *)functions[i])->index = i;
    }
    return arena_copy(arena, &(IrProgram){count, functions}, 1, sizeof(IrProgram));
}

// "[1, 0.25]", exactly.
static const char *list_text(Arena *arena, const fmpq *values, size_t count) {
    g_autoptr(GString) text = g_string_new("[");
    for (size_t i = 0; i < count; i++) {
        g_string_append(text, i ? ", " : "");
        if (decimal_append_exact(text, values + i))
            continue;
        char *fraction = fmpq_get_str(NULL, 10, values + i);
        g_string_append(text, fraction);
        flint_free(fraction);
    }
    return arena_printf(arena, "%s]", text->str);
}

static void refute(Job *job, ClauseReport *report, const Graph *graph, const Decision *decision) {
    Arena *arena = job->arena;
    report->standing = CLAUSE_REFUTED;
    report->witness =
        arena_printf(arena, "x = %s", list_text(arena, decision->point, graph->inputs));
    report->reason = arena_printf(arena, "the network gives %s",
                                  domain_point_text(arena, decision->outputs, graph->outputs));
    diagnostics_error(job->diagnostics, report->span, "'%s' does not satisfy this: at %s %s",
                      report->definition, domain_point_text(arena, decision->point, graph->inputs),
                      report->reason);
}

static bool has_domain(Arena *arena, const Graph *graph) {
    const bool *defaults = domain_defaults(arena, graph);
    return !memchr(defaults, true, graph->inputs);
}

// Only then do terms, which are part of the program, see the outputs that the code gives.
static bool gives_outputs_as_computed(const Plan *plan) {
    return plan->arithmetic != ARITHMETIC_WIDE && plan_float_type(plan) == plan->io;
}

// Only the `graph`, `program`, domain and `plan` are read, and the last may be NULL.
ClauseReport safety_verify(Job *job, const Satisfaction *clause, const Prepared *prepared,
                           const DecideOptions *options, bool *carries_over) {
    Arena *arena = job->arena;
    ClauseReport report = clause->report;
    *carries_over = false;
    if (report.reason)
        return report;
    g_autoptr(GError) error = NULL;
    const Box *domain = prepared->contract.domain;
    const IrProgram *program = clause->term_count
                                   ? with_terms(arena, prepared->program, clause, &error)
                                   : prepared->program;
    const Property *property =
        program ? property_avoiding(arena, clause->unsafe, domain->count, domain->sides, &error)
                : NULL;
    if (!property) {
        report.reason = arena_printf(arena, "%s", error ? error->message : "");
        return report;
    }
    Decision decision = ties_decide_property(arena, program, property, options);
    if (decision.kind == DECISION_REFUTED)
        refute(job, &report, prepared->graph, &decision);
    else if (decision.kind == DECISION_OPEN)
        report.reason = decision.reason;
    else if (!has_domain(arena, prepared->graph))
        report.reason = arena_printf(arena,
                                     "it holds on %s, but that is only the default domain; "
                                     "give one with 'on'",
                                     domain_text(arena, domain));
    else
        report.standing = CLAUSE_PROVED;
    *carries_over =
        prepared->plan && (clause->term_count == 0 || gives_outputs_as_computed(prepared->plan)) &&
        report.standing != CLAUSE_OPEN &&
        decide_carries_over(arena, program, prepared->plan, property, &decision, options);
    return report;
}

static void check_clause(Job *job, ClauseReport *report) {
    bool only = false;
    Prepared prepared = {.graph = elaborate_clause_network(job->elaborator, report, &only)};
    const Satisfaction *clause =
        prepared.graph ? satisfies_of_report(job->elaborator, report, prepared.graph) : NULL;
    if (!clause) {
        report->reason = prepared.graph || only
                             ? "an error stopped its check; mend that first"
                             : "it is decided for one network at a time; run nnc verify with -D";
        return;
    }
    g_autoptr(GError) error = NULL;
    prepared.program = optimize_graph(job->arena, prepared.graph, NULL, &error);
    if (!prepared.program) {
        report->reason = arena_printf(job->arena, "%s", error->message);
        return;
    }
    prepared.contract.domain = domain_settle(job->arena, prepared.graph, &(const char *){NULL});
    *report = safety_verify(job, clause, &prepared, &(DecideOptions){.most_steps = CHECK_STEPS},
                            &(bool){false});
    if (report->standing == CLAUSE_PROVED && !only) {
        report->standing = CLAUSE_OPEN;
        report->reason = "it is proved only at the parameters' defaults; for other values run "
                         "nnc verify with -D";
    }
}

void safety_check(Job *job, GArray *reports) {
    for (guint i = 0; i < reports->len; i++)
        if (g_array_index(reports, ClauseReport, i).kind == CLAUSE_SATISFIES)
            check_clause(job, &g_array_index(reports, ClauseReport, i));
}
