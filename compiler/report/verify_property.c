// A VNN-LIB file is decided on the box around its hazards.
#include "claims/ties.h"
#include "graph/domain.h"
#include "numeric/floats.h"
#include "report/verify_run.h"

static const char *const ANSWERS[] = {
    [DECISION_OPEN] = "unknown", [DECISION_PROVED] = "unsat", [DECISION_REFUTED] = "sat"};

const char *answered_word(const Answered *answered) {
    return ANSWERS[answered->decision.kind];
}

static bool read_property(Job *job, const char *path, Answered *answered) {
    g_autoptr(GError) error = NULL;
    const Graph *graph = answered->network->graph;
    const Source *source = source_read(job->arena, path, VNNLIB_MAX_BYTES, &error);
    return (source && vnnlib_read(job->arena, source, graph->inputs, graph->outputs,
                                  job->domain ? graph->label->domain->sides : NULL, &answered->file,
                                  &error)) ||
           job_fail(job, error);
}

static const Prepared *prepare_on(VerifyRun *run, NamedNetwork network, const Box *box) {
    Job *job = run->job;
    run->prepare.claim_is_searched_later = true;
    if (run->prepare.precision.kind == PRECISION_I16) {
        g_autoptr(GError) error = NULL;
        const Prepared *built =
            prepare_network(job->arena, network.graph, &run->prepare, NULL, &error);
        if (!built) {
            job_fail(job, error);
            return NULL;
        }
        run->prepare.precision.built_on = built->contract.domain;
    }
    const Label label = {.name = DOMAIN_OPTION_LABEL, .domain = box};
    network.graph =
        graph_label(job->graphs, network.graph, arena_copy(job->arena, &label, 1, sizeof label));
    return job_prepare(job, &network, &run->prepare);
}

static json_t *json_numbers(const fmpq *values, size_t count) {
    json_t *numbers = values ? json_array() : json_null();
    for (size_t i = 0; values && i < count; i++)
        json_array_append_new(numbers, verify_json_finite(rational_nearest(values + i)));
    return numbers;
}

json_t *answered_json(VerifyRun *run, const Answered *answered) {
    static const char *const verdicts[] = {
        [DECISION_OPEN] = "open", [DECISION_PROVED] = "proved", [DECISION_REFUTED] = "refuted"};
    const Prepared *prepared = answered->prepared;
    const Decision *decision = &answered->decision;
    const Graph *graph = answered->network->graph;
    Extent extent =
        prepared ? verify_run_ranges(run, prepared, prepared->contract.domain, true) : (Extent){0};
    return json_pack("{ss sb ss ss so so ss? sb ss? so sI}", "name", answered->network->name, "ok",
                     decision->kind != DECISION_REFUTED, "verdict", verdicts[decision->kind],
                     "result", ANSWERS[decision->kind], "witness",
                     json_numbers(decision->point, graph->inputs), "outputs",
                     json_numbers(decision->outputs, graph->outputs), "reason",
                     decision->kind == DECISION_OPEN ? decision->reason : NULL, "compiled",
                     answered->carries_over, "arithmetic",
                     prepared ? plan_arithmetic_name(run->job->arena, prepared->plan) : NULL,
                     "range", prepared ? verify_json_ranges(&extent, graph->outputs) : json_null(),
                     "boxes", (json_int_t)decision->boxes);
}

static void decide(VerifyRun *run, Answered *answered) {
    Job *job = run->job;
    const Prepared *prepared = answered->prepared;
    const Property *property = answered->file.property;
    DecideOptions options = verify_run_property_options(run);
    answered->decision = ties_decide_property(job->arena, prepared->program, property, &options);
    pass_log_time(job->log, "decide");
    run->task = "compiled code";
    answered->carries_over = decide_carries_over(job->arena, prepared->program, prepared->plan,
                                                 property, &answered->decision, &options);
    pass_log_time(job->log, "carry over");
    verify_run_clear_progress(run);
}

bool answered_decide(VerifyRun *run, const char *path, Answered *answered) {
    *answered = (Answered){job_network(run->job, run->target, run->name),
                           .decision.kind = DECISION_PROVED, .carries_over = true};
    if (!answered->network || !read_property(run->job, path, answered))
        return false;
    const Box *hull = property_hull(run->job->arena, answered->file.property);
    if (!hull)
        return true;
    answered->prepared = prepare_on(run, *answered->network, hull);
    if (answered->prepared)
        decide(run, answered);
    return answered->prepared != NULL;
}
