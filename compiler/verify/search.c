// Half of the points are drawn blindly, kind by kind. A quarter bisect between points on different
// linear pieces, which leads to breakpoints and into pieces too narrow to hit by chance. The rest
// climb from the worst points so far.
#include "verify/search.h"

#include <math.h>

#include "graph/domain.h"
#include "graph/sample.h"
#include "ir/interpret.h"
#include "numeric/floats.h"
#include "support/error.h"
#include "support/stop.h"
#include "verify/measure_point.h"

enum { MOST_BISECTIONS = 40, TARGET_WORK = 500, TARGET_WORK_PER_INPUT = 50 };

typedef struct {
    const Arena *arena;
    const Prepared *prepared;
    const SearchOptions *options;
    Searched *result;
    GError **error;
    Sampler *sampler;
    IrRun trace;
    size_t total; // points to visit
    bool failed, exhausted;
    fmpq *exact, *outputs;
    double *points; // room for three
} Search;

static bool running(const Search *search, size_t until) {
    return !search->failed && !search->exhausted && search->result->points < until &&
           !stop_is_asked(search->arena);
}

static void keep_if_worse(const Search *search, Worst measured, Worst *worst) {
    if (!worst_exceeds(&measured, worst))
        return;
    measured.point = worst->point;
    *worst = measured;
    for (size_t i = 0; i < search->sampler->count; i++)
        fmpq_set(&worst->point[i], &search->exact[i]);
}

// Measures the point, or with `shift`, its multiple by 2^shift. Gives its piece.
static guint visit(Search *search, const double *x, int shift) {
    const Prepared *prepared = search->prepared;
    const Contract *contract = &prepared->contract;
    const SearchOptions *options = search->options;
    sampler_to_rationals(search->sampler, x, search->exact);
    // An interval may hold no number of the I/O type. Without native code any rational will do.
    if (!options->native)
        box_clamp(contract->domain, search->exact);
    for (size_t i = 0; shift && i < search->sampler->count; i++)
        rational_shift(&search->exact[i], &search->exact[i], shift);
    if (!ir_interpret(prepared->program, &search->trace, search->outputs, search->exact)) {
        search->exhausted = !search->trace.undefined;
        search->result->points += search->trace.undefined;
        return 0;
    }

    Worst measured = {0};
    if (options->native && !shift) {
        search->failed = !measure_rounding(prepared, options->native, x, search->outputs, &measured,
                                           search->error);
        keep_if_worse(search, measured, &search->result->rounding);
    }
    if (!search->failed && contract->claim &&
        (contract->claim_is_global || box_holds(contract->domain, search->exact))) {
        search->failed = !measure_approximation(prepared, search->exact, search->outputs, &measured,
                                                search->error);
        keep_if_worse(search, measured, &search->result->approximation);
        search->trace.work += TARGET_WORK + TARGET_WORK_PER_INPUT * search->sampler->count;
    }
    search->result->points++;
    if (options->progress && search->total)
        options->progress(options->data, search->result->points, search->total);
    return search->trace.piece;
}

static void draw_blindly(Search *search, size_t until) {
    for (size_t turn = 1; running(search, until); turn++) {
        sampler_draw(search->sampler, (SampleKind)(turn % SAMPLE_KINDS), search->points);
        bool far = search->prepared->contract.claim_is_global && turn % 4 == 3;
        visit(search, search->points, far ? g_rand_int_range(search->sampler->random, 1, 24) : 0);
    }
}

static void bisect(Search *search, size_t until) {
    size_t count = search->sampler->count;
    double *ends[2] = {search->points, search->points + count},
           *middle = search->points + 2 * count;
    guint pieces[2] = {0, 0};
    for (int side = 0; side < 2 && running(search, until); side++) {
        bool corner = g_rand_boolean(search->sampler->random);
        sampler_draw(search->sampler, corner ? SAMPLE_CORNER : SAMPLE_RANDOM, ends[side]);
        pieces[side] = visit(search, ends[side], 0);
    }
    for (int step = 0; step < MOST_BISECTIONS && pieces[0] != pieces[1] && running(search, until) &&
                       sampler_middle(search->sampler, ends[0], ends[1], middle);
         step++) {
        guint piece = visit(search, middle, 0);
        int side = piece == pieces[0] || piece == pieces[1]
                       ? piece == pieces[1]
                       : g_rand_boolean(search->sampler->random);
        memcpy(ends[side], middle, count * sizeof(double));
        pieces[side] = piece;
    }
}

// Tries steps of every length, since the nearest kink may be at any distance.
static void climb(Search *search, const Worst *worst, size_t until) {
    int depth = search->sampler->type == FLOAT_F32 ? 20 : 40;
    while (worst->found && running(search, until)) {
        for (size_t i = 0; i < search->sampler->count; i++)
            search->points[i] = rational_nearest(&worst->point[i]);
        double fraction = g_rand_double(search->sampler->random);
        sampler_nudge(search->sampler, ldexp(1, -(int)(depth * fraction * fraction)),
                      search->points);
        visit(search, search->points, 0);
    }
}

// No float need be near it.
static void visit_counterexample(Search *search) {
    const Prepared *prepared = search->prepared;
    if (!prepared->contract.counterexample || search->failed)
        return;
    for (size_t i = 0; i < search->sampler->count; i++)
        fmpq_set(search->exact + i, prepared->contract.counterexample + i);
    ir_interpret(prepared->program, NULL, search->outputs, search->exact);
    Worst measured = {0};
    search->failed =
        !measure_approximation(prepared, search->exact, search->outputs, &measured, search->error);
    measured.violated = true;
    keep_if_worse(search, measured, &search->result->approximation);
}

bool search_network(Arena *arena, const Prepared *prepared, const SearchOptions *options,
                    Searched *result, GError **error) {
    size_t inputs = prepared->graph->inputs;
    *result = (Searched){.rounding.point = arena_rationals(arena, inputs),
                         .approximation.point = arena_rationals(arena, inputs)};
    g_autoptr(Arena) scratch = arena_new();
    const Contract *contract = &prepared->contract;
    Search search = {.arena = arena,
                     .prepared = prepared,
                     .options = options,
                     .result = result,
                     .error = error,
                     .sampler = sampler_new(scratch, contract->domain, contract->io, options->seed),
                     .trace.most_work = options->most_first_work,
                     .exact = arena_rationals(scratch, inputs),
                     .outputs = arena_rationals(scratch, prepared->graph->outputs),
                     .points = ARENA_NEW(scratch, double, 3 * inputs)};

    // The first point shows what one costs.
    sampler_draw(search.sampler, SAMPLE_RANDOM, search.points);
    visit(&search, search.points, 0);
    size_t total = search.total = MIN(options->most_work / search.trace.work, options->most_points);
    search.trace.most_work = UINT64_MAX;

    visit_counterexample(&search);
    draw_blindly(&search, total < 16 ? total : total / 2);
    while (running(&search, total - total / 4))
        bisect(&search, total - total / 4);
    climb(&search, &result->rounding, result->approximation.found ? total - total / 8 : total);
    climb(&search, &result->approximation, total);
    return !search.failed && stop_check(arena, error);
}

bool search_refute_claim(const Prepared *prepared, const Worst *worst, GError **error) {
    g_autoptr(Arena) arena = arena_new();
    const Claim *claim = prepared->contract.claim;
    const char *subject = prepared->graph->outputs == 1
                              ? "the network gives"
                              : arena_printf(arena, "output %zu is", worst->output + 1);
    return FAIL(error, ERROR_INPUT,
                "the claim to approximate %s within %.6g is false: at %s %s %.10g and the target "
                "is %.10g, a distance of %.6g",
                claim->text, rational_nearest(claim->within),
                domain_point_text(arena, worst->point, prepared->graph->inputs), subject,
                worst->value, worst->expected, worst->error);
}
