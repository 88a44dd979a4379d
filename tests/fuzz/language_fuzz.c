// Any text as a .nn file: it is checked and costed, and its small exports are optimized and must
// keep their meaning. A failure must come with a message.
#include "fuzz.h"
#include "ir/interpret.h"

#include "graph/evaluate.h"
#include "optimize/optimize.h"
#include "report/cost_report.h"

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
    const IrProgram *program = optimize_graph(arena, graph, NULL, NULL);
    if (!program)
        return;
    ir_interpret(program, NULL, optimized, x);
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
    elaborate_check(job->elaborator, &target);
    if (diagnostics_error_count(job->diagnostics) == 0 &&
        cost_report(job, &target, NULL, COST_TEXT))
        networks = job_networks(job, &target, NULL);
    g_assert_true(networks || diagnostics_error_count(job->diagnostics) > 0);
    for (guint i = 0; networks && i < networks->len; i++)
        require_same_meaning(job->arena, g_array_index(networks, NamedNetwork, i).graph);
    return 0;
}

// Most changes to bytes end in the parser. These swap a piece for another of its kind, from the
// same text or from a few awkward ones, so that the program still parses.
static const struct {
    const char *pattern, *spares;
} kinds[] = {
    {"\\b\\d+(\\.\\d+)?(e-?\\d+)?\\b",
     "0 1 2 3 7 64 0.5 1e-30 1e30 4294967296 9223372036854775808"},
    {"\\b[a-z_]\\w*(?=\\()",
     "relu( eye( identity( compose( parallel( merge( sum( prod( min( max( repeat( copies( damp( "
     "extend( unit_size( depth( params( size( width( layers( nonzeros( realize( ceil( log2( sqrt( "
     "exp( ln( sin( abs( mod( length( softmax( maximum( takagi( rational( all("},
    {"[-+*/^@]|[<>=!]=|\\.\\.", "+ - * / ^ @ == <= != .."},
    {"\\b[a-zA-Z]\\w*(\\((?:[^()]|(?1))*\\))|\\b[a-zA-Z]\\b|\\b\\d+\\b|(\\[(?:[^][]|(?2))*\\])",
     "[] [[]] abs(pi) relu(1) sum(i for i in 1..0) sqrt(2) abs(-1/3) log2(3) [1..3]"},
};

// The start and end of a random match; false if there is none.
static bool pick_match(const GRegex *regex, const char *text, GRand *random, int *start, int *end) {
    g_autoptr(GMatchInfo) match = NULL;
    int seen = 0;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        if (g_rand_int_range(random, 0, ++seen) == 0)
            g_match_info_fetch_pos(match, 0, start, end);
    return seen > 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    size_t kind = g_rand_int_range(random, 0, G_N_ELEMENTS(kinds) + 1);
    if (kind == G_N_ELEMENTS(kinds))
        return LLVMFuzzerMutate(data, size, room);
    g_autoptr(GRegex) regex = g_regex_new(kinds[kind].pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GString) text = g_string_new_len((const char *)data, size);
    g_autofree char *donor = g_strdup(g_rand_boolean(random) ? text->str : kinds[kind].spares);
    int start = 0, end = 0, from = 0, to = 0;
    if (!pick_match(regex, text->str, random, &start, &end) ||
        !pick_match(regex, donor, random, &from, &to))
        return LLVMFuzzerMutate(data, size, room);
    g_string_insert_len(g_string_erase(text, start, end - start), start, donor + from, to - from);
    size = MIN(text->len, room);
    memcpy(data, text->str, size);
    return size;
}
