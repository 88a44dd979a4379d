// The program and the target are run on quantities, over the whole domain. What is left of their
// difference is often plainly small; else each output goes to the exact methods of claims/gap.h.
#include "claims/gap.h"
#include "claims/parts.h"
#include "claims/problem.h"
#include "claims/translate.h"
#include "optimize/optimize.h"
#include "support/stop.h"

enum {
    QUICK_WORK = 1 << 20,
    THOROUGH_WORK = 1 << 24,
    WORK_A_VALUE = 1 << 10, // more, for each value and knot of the program
    MOST_WORK_TIMES = 32,   // that this may add
    WORK_A_PART = 1 << 12,
    WORK_A_LAYER = 1 << 8,
    STEPS_A_WORK = 64, // of the engine of properties
    MOST_HALVINGS = 12,
    MOST_HALVED_INPUTS = 2,
    REACH = 4, // of each input, in the search for a point where there is no domain
};

static uint64_t work_for(const IrProgram *program, ClaimEffort effort) {
    uint64_t size = ir_entry(program)->input_count;
    for (size_t i = 0; i < program->function_count; i++) {
        const IrFunction *function = program->functions[i];
        for (size_t j = 0; j < function->instruction_count; j++) {
            const IrInstruction *instruction = function->instructions + j;
            size += instruction->op == IR_CURVE ? instruction->curve->line->count : 1;
        }
    }
    uint64_t base = effort == CLAIM_QUICK ? QUICK_WORK : THOROUGH_WORK;
    return base + MIN(size * WORK_A_VALUE, (uint64_t)MOST_WORK_TIMES * QUICK_WORK);
}

typedef enum {
    ROUTE_LINES, // the program, where one coordinate is enough
    ROUTE_PARTS, // the graph, with the claims of its parts
    ROUTE_WHOLE, // the program, by every method
    ROUTE_NEAR, // as ROUTE_PARTS, but in powers of the distance from the middle, and only by ranges
} ClaimRoute;

static PartProver prove_part;

static bool translate_network(ClaimProblem *problem, QuantitySpace *space, ClaimRoute route,
                              const QuantityForm *x, QuantityForm *y) {
    return route == ROUTE_PARTS || route == ROUTE_NEAR
               ? parts_translate(space, problem->graph, prove_part, problem, x, y)
               : translate_function(space, ir_entry(problem->program), x, y);
}

static QuantityForm input_in(QuantitySpace *space, Interval side, ClaimRoute route) {
    if (route != ROUTE_NEAR)
        return quantity_variable(space, side);
    Arena *arena = space->arena;
    const fmpq *radius = exact_shift(arena, exact_sub(arena, side.high, side.low), -1);
    return quantity_affine(space, radius,
                           quantity_variable(space, interval_closed(EXACT_MINUS_ONE, EXACT_ONE)),
                           exact_add(arena, side.low, radius));
}

// NULL if they have no such form.
static const QuantityForm *differences(ClaimProblem *problem, QuantitySpace *space, const Box *box,
                                       ClaimRoute route) {
    size_t count = problem->graph->outputs;
    QuantityForm *inputs = ARENA_NEW(space->arena, QuantityForm, problem->graph->inputs);
    QuantityForm *values = ARENA_NEW(space->arena, QuantityForm, 2 * count),
                 *targets = values + count;
    for (size_t i = 0; i < problem->graph->inputs; i++)
        inputs[i] = input_in(space, box ? box->sides[i] : (Interval){0}, route);
    bool stated =
        problem->kept
            ? translate_function(space, ir_entry(problem->kept), inputs, targets)
            : translate_statement(space, problem->statement, problem->graph, inputs, targets);
    if (!stated && !quantity_exhausted(space))
        problem->finding.reason =
            "its target may have no value at some point, or is not a formula that nnc can bound";
    if (!stated || !translate_network(problem, space, route, inputs, values))
        return NULL;
    for (size_t i = 0; i < count; i++)
        values[i] = quantity_add(space, values[i], EXACT_MINUS_ONE, targets[i]);
    return values;
}

static bool judge(void *data, const fmpq *point) {
    return problem_refuted_at(data, point);
}

static Verdict follow_route(ClaimProblem *problem, const Box *box, ClaimRoute route) {
    g_autoptr(Arena) arena = stop_arena_new(problem->arena);
    QuantitySpace *space = quantity_space_new(arena, problem->work, problem_bits(problem));
    const QuantityForm *gaps = differences(problem, space, box, route);
    if (!gaps)
        return VERDICT_UNKNOWN;
    fmpq *anchor = arena_rationals(arena, problem->graph->inputs);
    if (box)
        box_clamp(box, anchor);
    Verdict all = VERDICT_PROVED;
    Interval seen = interval_point(EXACT_ZERO);
    bool ask_solver = route == ROUTE_WHOLE;
    for (size_t i = 0; i < problem->graph->outputs; i++) {
        ClaimGap gap = {space, gaps[i], problem->statement.within, judge, problem, anchor, &seen};
        Verdict verdict = route != ROUTE_NEAR ? gap_decide(&gap, route == ROUTE_LINES, &ask_solver)
                          : gap_is_plainly_small(&gap) ? VERDICT_PROVED
                                                       : VERDICT_UNKNOWN;
        if (verdict == VERDICT_REFUTED || (verdict == VERDICT_UNKNOWN && route != ROUTE_WHOLE))
            return verdict;
        all = verdict == VERDICT_PROVED ? all : VERDICT_UNKNOWN;
    }
    problem->errors = interval_copy(problem->arena, seen);
    return all;
}

static Verdict decide_exactly(ClaimProblem *problem, const Box *box) {
    bool has_parts = problem->claim && parts_have_claims(problem->graph);
    Verdict verdict = VERDICT_UNKNOWN;
    for (ClaimRoute route = has_parts ? ROUTE_LINES : ROUTE_WHOLE;
         route <= ROUTE_WHOLE && verdict == VERDICT_UNKNOWN; route++) {
        uint64_t most = quantity_work_share(problem->work, route == ROUTE_WHOLE ? 1 : 2);
        verdict = follow_route(problem, box, route);
        problem->work->most = most;
    }
    return verdict;
}

// On a piece of the domain most neurons are linear, and a polynomial is near its first terms. The
// box is halved along each input in turn, at least `least` times.
static Verdict decide_on_pieces(ClaimProblem *problem, const Box *box, ClaimRoute route, int depth,
                                int least) {
    if (depth >= least) {
        Verdict verdict = follow_route(problem, box, route);
        if (verdict != VERDICT_UNKNOWN || route != ROUTE_NEAR || depth == MOST_HALVINGS ||
            problem->work->spent > problem->work->most)
            return verdict;
    }
    Arena *arena = problem->arena;
    size_t axis = (size_t)depth % box->count;
    Interval side = box->sides[axis];
    const fmpq *middle = exact_shift(arena, exact_add(arena, side.low, side.high), -1);
    Verdict verdict = VERDICT_PROVED;
    for (int half = 0; half < 2 && verdict == VERDICT_PROVED; half++) {
        Interval *sides = arena_copy(arena, box->sides, box->count, sizeof *sides);
        sides[axis] = half ? interval_closed(middle, side.high) : interval_closed(side.low, middle);
        verdict = decide_on_pieces(problem, &(Box){box->count, sides}, route, depth + 1, least);
    }
    return verdict;
}

static Verdict decide_piece_by_piece(ClaimProblem *problem, uint64_t most_work) {
    const Box *box = problem->domain;
    if (!box || box->count > MOST_HALVED_INPUTS)
        return VERDICT_UNKNOWN;
    *problem->work = (QuantityWork){0, most_work};
    if (problem->claim && parts_have_claims(problem->graph) &&
        decide_on_pieces(problem, box, ROUTE_NEAR, 0, 2) == VERDICT_PROVED)
        return VERDICT_PROVED;
    return box->count > 1 ? decide_on_pieces(problem, box, ROUTE_WHOLE, 0, 4) : VERDICT_UNKNOWN;
}

static ClaimProblem problem_of_claim(Arena *arena, const Graph *labelled,
                                     const IrProgram *program) {
    const Claim *claim = labelled->label->claim;
    return (ClaimProblem){.arena = arena,
                          .graph = labelled,
                          .program = program,
                          .claim = claim,
                          .statement = claim->state(claim->data),
                          .domain = labelled->label->domain,
                          .smooth = labelled->smooth};
}

// Each distinct part is tried once, and pays for being optimized.
static const Interval *prove_part(void *data, const Graph *labelled) {
    ClaimProblem *whole = data;
    gpointer errors = NULL;
    if (g_hash_table_lookup_extended(whole->parts, labelled, NULL, &errors))
        return errors;
    const Claim *claim = labelled->label->claim;
    ClaimProblem part = problem_of_claim(whole->arena, labelled, NULL);
    part.errors = interval_closed(exact_neg(whole->arena, claim->within), claim->within);
    part.work = whole->work;
    part.parts = whole->parts;
    bool proved = claim->standing == STANDING_PROVED;
    if (!proved) {
        g_autoptr(Arena) arena = arena_new();
        part.work->spent += WORK_A_PART + MIN(labelled->depth, QUICK_WORK) * WORK_A_LAYER;
        if (part.work->spent < part.work->most)
            part.program = optimize_graph(arena, labelled, NULL, NULL);
        proved = part.program && decide_exactly(&part, part.domain) == VERDICT_PROVED;
    }
    errors = proved ? arena_copy(whole->arena, &part.errors, 1, sizeof part.errors) : NULL;
    g_hash_table_insert(whole->parts, (gpointer)labelled, errors);
    return errors;
}

// With no domain, a proof on the box says nothing, but a point of it still refutes.
static ClaimFinding decide(ClaimProblem problem, ClaimEffort effort) {
    static const fmpq low = {-REACH, 1}, high = {REACH, 1};
    const Box *domain = problem.domain;
    const Box *box =
        domain ? domain
               : box_uniform(problem.arena, problem.graph->inputs, interval_closed(&low, &high));
    QuantityWork work = {0, work_for(problem.program, effort)};
    g_autoptr(GHashTable) parts = g_hash_table_new(NULL, NULL);
    problem.work = &work;
    problem.parts = parts;
    problem.finding.reason =
        domain
            ? "splitting the domain ran out of steps; a looser bound or a smaller domain may help"
            : "it has no domain to split; give it one with 'on'";
    if (decide_exactly(&problem, domain) == VERDICT_PROVED)
        return (ClaimFinding){.verdict = VERDICT_PROVED};
    work = (QuantityWork){0, work.most / 4};
    if (problem.finding.verdict == VERDICT_REFUTED || problem_refuted_by_samples(&problem, box) ||
        (!domain && follow_route(&problem, box, ROUTE_WHOLE) == VERDICT_REFUTED))
        return problem.finding;
    uint64_t steps = (uint64_t)(effort == CLAIM_QUICK ? QUICK_WORK : THOROUGH_WORK) * STEPS_A_WORK;
    if (problem_decide_by_splitting(&problem, box, steps) == VERDICT_PROVED && domain)
        return (ClaimFinding){.verdict = VERDICT_PROVED};
    if (problem.finding.verdict != VERDICT_REFUTED &&
        decide_piece_by_piece(&problem, work_for(problem.program, effort)) == VERDICT_PROVED)
        return (ClaimFinding){.verdict = VERDICT_PROVED};
    return problem.finding;
}

ClaimFinding claim_decide(Arena *arena, const Graph *labelled, const IrProgram *program,
                          ClaimEffort effort) {
    return decide(problem_of_claim(arena, labelled, program), effort);
}

ClaimFinding claim_decide_kept(Arena *arena, const Graph *network, const Graph *kept,
                               const Box *domain, ClaimEffort effort) {
    ClaimProblem problem = {.arena = arena,
                            .graph = network,
                            .program = optimize_graph(arena, network, NULL, NULL),
                            .kept = optimize_graph(arena, kept, NULL, NULL),
                            .statement = {.within = EXACT_ZERO, .inner = domain},
                            .domain = domain,
                            .smooth = network->smooth || kept->smooth};
    return problem.program && problem.kept
               ? decide(problem, effort)
               : (ClaimFinding){.reason = "the networks are too large to follow exactly"};
}
