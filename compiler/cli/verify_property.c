// nnc verify with a VNN-LIB file, answered as VNN-COMP expects. No native code is made.
#include "cli/verify.h"
#include "formats/vnnlib.h"
#include "graph/domain.h"
#include "numeric/decimal.h"
#include "numeric/floats.h"

enum { OUTPUT_DIGITS = 17 };

static const char *const ANSWERS[] = {
    [DECISION_OPEN] = "unknown", [DECISION_PROVED] = "unsat", [DECISION_REFUTED] = "sat"};

typedef struct {
    const NamedNetwork *network;
    Vnnlib file;
    const Prepared *prepared; // on the box around the property's; NULL if it has none
    Decision decision;
    bool carries_over;
} Answered;

static bool read_property(Job *job, const char *path, Answered *answered) {
    g_autoptr(GError) error = NULL;
    const Graph *graph = answered->network->graph;
    const Source *source = source_read(job->arena, path, VNNLIB_MAX_BYTES, &error);
    return (source && vnnlib_read(job->arena, source, graph->inputs, graph->outputs,
                                  job->domain ? graph->label->domain->sides : NULL, &answered->file,
                                  &error)) ||
           job_fail(job, error);
}

static const Prepared *prepare_on(Cli *cli, NamedNetwork network, const Box *box) {
    Job *job = cli->job;
    const Label label = {.name = DOMAIN_OPTION_LABEL, .domain = box};
    network.graph =
        graph_label(job->graphs, network.graph, arena_copy(job->arena, &label, 1, sizeof label));
    return job_prepare(job, &network, &cli->prepare);
}

static void print_point(const Answered *answered) {
    const Graph *graph = answered->network->graph;
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = 0; i < graph->inputs + graph->outputs; i++) {
        g_string_append_printf(text, "%s(%s ", i ? "\n " : "(", answered->file.names[i]);
        const fmpq *value = i < graph->inputs ? answered->decision.point + i
                                              : answered->decision.outputs + i - graph->inputs;
        if (i >= graph->inputs || !decimal_append_exact(text, value))
            decimal_append_rational(text, value, OUTPUT_DIGITS, MPFR_RNDN);
        g_string_append_c(text, ')');
    }
    printf("%s)\n", text->str);
}

static void print_answer(Arena *arena, const Answered *answered) {
    DecisionKind kind = answered->decision.kind;
    puts(ANSWERS[kind]);
    if (kind == DECISION_REFUTED)
        print_point(answered);
    if (kind == DECISION_OPEN)
        printf("; %s\n", answered->decision.reason);
    else if (!answered->prepared)
        puts("; also proved for the compiled code: no input meets the property's bounds");
    else
        printf("; %s for the compiled code, in %s\n",
               answered->carries_over ? "also proved" : "not proved",
               plan_arithmetic_name(arena, answered->prepared->plan));
}

static json_t *json_numbers(const fmpq *values, size_t count) {
    json_t *numbers = values ? json_array() : json_null();
    for (size_t i = 0; values && i < count; i++)
        json_array_append_new(numbers, verify_json_finite(rational_nearest(values + i)));
    return numbers;
}

static void print_json(VerifyRun *run, const Answered *answered) {
    static const char *const verdicts[] = {
        [DECISION_OPEN] = "open", [DECISION_PROVED] = "proved", [DECISION_REFUTED] = "refuted"};
    const Prepared *prepared = answered->prepared;
    const Decision *decision = &answered->decision;
    const Graph *graph = answered->network->graph;
    Extent extent =
        prepared ? verify_run_ranges(run, prepared, prepared->contract.domain) : (Extent){0};
    json_auto_t *objects =
        json_pack("[{ss sb ss ss so so ss? sb ss? so sI}]", "name", answered->network->name, "ok",
                  decision->kind != DECISION_REFUTED, "verdict", verdicts[decision->kind], "result",
                  ANSWERS[decision->kind], "witness", json_numbers(decision->point, graph->inputs),
                  "outputs", json_numbers(decision->outputs, graph->outputs), "reason",
                  decision->kind == DECISION_OPEN ? decision->reason : NULL, "compiled",
                  answered->carries_over, "arithmetic",
                  prepared ? plan_arithmetic_name(run->cli->job->arena, prepared->plan) : NULL,
                  "range", prepared ? verify_json_ranges(&extent, graph->outputs) : json_null(),
                  "boxes", (json_int_t)decision->boxes);
    json_dumpf(objects, stdout, JSON_INDENT(2));
    putchar('\n');
}

static void decide(VerifyRun *run, Answered *answered) {
    Job *job = run->cli->job;
    const Prepared *prepared = answered->prepared;
    const Property *property = answered->file.property;
    DecideOptions options = verify_run_property_options(run);
    answered->decision = decide_property(job->arena, prepared->program, property, &options);
    pass_log_time(job->log, "decide");
    run->task = "compiled code";
    answered->carries_over = decide_carries_over(prepared->program, prepared->plan, property,
                                                 &answered->decision, &options);
    pass_log_time(job->log, "carry over");
    verify_run_clear_progress();
}

Status verify_property_file(VerifyRun *run, const char *path) {
    Cli *cli = run->cli;
    Answered answered = {job_network(cli->job, &cli->target, cli->name),
                         .decision.kind = DECISION_PROVED, .carries_over = true};
    if (!answered.network || !read_property(cli->job, path, &answered))
        return STATUS_FAULT;
    const Box *hull = property_hull(cli->job->arena, answered.file.property);
    answered.prepared = hull ? prepare_on(cli, *answered.network, hull) : NULL;
    if (hull && !answered.prepared)
        return STATUS_FAULT;
    if (hull)
        decide(run, &answered);
    if (cli->json)
        print_json(run, &answered);
    else
        print_answer(cli->job->arena, &answered);
    return answered.decision.kind == DECISION_REFUTED ? STATUS_FAULT : STATUS_OK;
}
