#include "claims/problem.h"

#include "graph/domain.h"
#include "graph/sample.h"
#include "ir/interpret.h"

enum {
    LEAST_BITS = 64,
    MOST_BITS = 1 << 16,
    JUDGE_BITS = 384,
    SMOOTH_DOUBT_BITS = 128, // of the 256 that each smooth operation keeps
    JUDGE_WORK = 1 << 26,
    STEPS_A_PRODUCT = 4,
    SAMPLES = 64,
};

slong problem_bits(const ClaimProblem *problem) {
    const fmpq *within = problem->statement.within;
    slong smallness = fmpq_is_zero(within) ? 0 : -rational_floor_log2(within);
    return LEAST_BITS + CLAMP(smallness, 0, MOST_BITS);
}

static bool enclose_program(ClaimProblem *problem, const IrProgram *program, arb_ptr y,
                            const fmpq *x, slong bits) {
    g_autoptr(Arena) scratch = arena_new();
    size_t count = problem->graph->outputs;
    fmpq *exact = arena_rationals(scratch, count);
    IrRun run = {.most_work = JUDGE_WORK};
    bool ran = ir_interpret(program, &run, exact, x);
    problem->work->spent += LEAST_BITS + run.work / STEPS_A_PRODUCT;
    for (size_t i = 0; ran && i < count; i++) {
        slong octaves = fmpq_is_zero(exact + i) ? 0 : MAX(0, rational_floor_log2(exact + i));
        arb_set_fmpq(y + i, exact + i, bits + octaves);
        if (problem->smooth)
            arb_add_error_2exp_si(y + i, octaves - SMOOTH_DOUBT_BITS);
    }
    return ran;
}

static double nearest(const arb_t ball) {
    return arf_get_d(arb_midref(ball), ARF_RND_NEAR);
}

static bool refutes(ClaimProblem *problem, const fmpq *x, size_t output, const arb_t value,
                    const arb_t target, slong bits) {
    g_auto(Ball) distance = BALL_ZERO, within = BALL_ZERO;
    arb_sub(distance, value, target, bits);
    arb_abs(distance, distance);
    arb_set_fmpq(within, problem->claim ? problem->claim->within : EXACT_ZERO, bits);
    if (!arb_gt(distance, within))
        return false;
    Arena *arena = problem->arena;
    const char *point = domain_point_text(arena, x, problem->graph->inputs);
    const char *subject = problem->graph->outputs == 1
                              ? "the network gives"
                              : arena_printf(arena, "output %zu is", output + 1);
    problem->finding = (ClaimFinding){
        VERDICT_REFUTED,
        arena_printf(arena, "at %s %s %.10g and the target is %.10g, a distance of %.6g", point,
                     subject, nearest(value), nearest(target), nearest(distance)),
        arena_copy_rationals(arena, x, problem->graph->inputs)};
    return true;
}

bool problem_refuted_at(ClaimProblem *problem, const fmpq *point) {
    g_autoptr(Arena) scratch = arena_new();
    fmpq *x = arena_copy_rationals(scratch, point, problem->graph->inputs);
    if (problem->statement.inner)
        box_clamp(problem->statement.inner, x);
    slong count = (slong)problem->graph->outputs, bits = JUDGE_BITS + 2 * problem_bits(problem);
    arb_ptr values = _arb_vec_init(2 * count), targets = values + count;
    const Claim *claim = problem->claim;
    bool known = enclose_program(problem, problem->program, values, x, bits) &&
                 (claim ? claim->target(claim->data, targets, x, bits, NULL)
                        : enclose_program(problem, problem->kept, targets, x, bits));
    bool refuted = false;
    for (slong i = 0; known && !refuted && i < count; i++)
        refuted = refutes(problem, x, (size_t)i, values + i, targets + i, bits);
    _arb_vec_clear(values, 2 * count);
    return refuted;
}

bool problem_refuted_by_samples(ClaimProblem *problem, const Box *box) {
    g_autoptr(Arena) scratch = arena_new();
    Sampler *sampler = sampler_new(scratch, box, FLOAT_F64, 1);
    fmpq *x = arena_rationals(scratch, box->count);
    for (int i = 0; i < SAMPLES && (i < 2 || problem->work->spent <= problem->work->most); i++) {
        if (i % 2)
            sampler_draw_on_grid(sampler, x);
        else
            sampler_draw_exact(sampler, (SampleKind)((i / 2 + 1) % SAMPLE_KINDS), x);
        if (problem_refuted_at(problem, x))
            return true;
    }
    return false;
}
