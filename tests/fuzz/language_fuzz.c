// Any text as a .nn file: it is checked and costed, and its small exports are optimized and must
// keep their meaning. A failure must come with a message.
#include "fuzz.h"

#include "driver/cost_report.h"
#include "network/evaluate.h"
#include "optimize/optimize.h"

enum { SMALL_DIMENSION = 16, SMALL_DEPTH = 64, FEW_STEPS = 1 << 16 };

static void require_same_meaning(Arena *arena, const Graph *graph) {
    if (graph->smooth || graph->depth > SMALL_DEPTH ||
        MAX(graph->inputs, graph->outputs) > SMALL_DIMENSION)
        return;
    fmpq *x = arena_rationals(arena, graph->inputs);
    fmpq *exact = arena_rationals(arena, graph->outputs);
    fmpq *optimized = arena_rationals(arena, graph->outputs);
    for (size_t i = 0; i < graph->inputs; i++)
        fmpq_set_si(x + i, i % 2 ? -5 : 3, 7 + i);
    if (!graph_evaluate(graph, exact, x, &(EvaluateOptions){.max_steps = FEW_STEPS}, NULL))
        return;
    const IrProgram *program = optimize_graph(arena, graph, NULL);
    if (!program)
        return;
    ir_interpret(ir_entry(program), optimized, x);
    for (size_t i = 0; i < graph->outputs; i++)
        g_assert_true(fmpq_equal(exact + i, optimized + i));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    // A path with a slash could name a file outside the fuzzer's own folder.
    if (g_regex_match_simple("\"[^\n]*/", text, G_REGEX_RAW, 0))
        return -1;
    g_autoptr(Job) job = job_new();
    const Target target = {.kind = TARGET_SOURCE, .text = text};
    const GArray *networks = NULL;
    if (elaborate_check(job->elaborator, &target) && cost_report(job, &target, NULL, COST_TEXT))
        networks = job_networks(job, &target, NULL);
    g_assert_true(networks || diagnostics_error_count(job->diagnostics) > 0);
    for (guint i = 0; networks && i < networks->len; i++)
        require_same_meaning(job->arena, g_array_index(networks, NamedNetwork, i).graph);
    return 0;
}
