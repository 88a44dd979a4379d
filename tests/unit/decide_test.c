// The engine of bounds and the splitter, against the exact interpreter. A counterexample is planted
// at a known point of a random program, by a margin of almost nothing, and must never be proved
// away. NNC_TEST_ROUNDS multiplies the number of programs.
#include "support/harsh_ir.h"
#include "support/random_ir.h"
#include "support/testing.h"

#include "analysis/drift.h"
#include "analysis/enclosure.h"
#include "claims/ties.h"
#include "graph/sample.h"
#include "ir/interpret.h"
#include "numeric/floats.h"
#include "verify/extent.h"

enum { PLANTED_STEPS = 400000, MOST_PORTS = 16 };

// What the interpreter may lose in smooth operations.
#define SMOOTH_MARGIN 0x1p-150

static const uint32_t PORTS[MOST_PORTS] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

typedef struct {
    Arena *arena;
    GRand *random;
    const IrProgram *program;
    size_t inputs, outputs;
    fmpq *ports; // the planted point, and its outputs
    const Box *box;
    bool ties; // the exact rules are tried too
} Plant;

// The point is at an end of some sides. Widths go from 2^-40 to 2.
static Plant plant_point(Arena *arena, const IrProgram *program, guint32 seed) {
    Plant plant = {arena,
                   g_rand_new_with_seed(seed),
                   program,
                   ir_entry(program)->input_count,
                   ir_entry(program)->output_count,
                   .ports = arena_rationals(arena, MOST_PORTS)};
    arena_defer(arena, (GDestroyNotify)g_rand_free, plant.random);
    fmpq *ends[] = {arena_rationals(arena, plant.inputs), arena_rationals(arena, plant.inputs)};
    int narrowness = seed % 3 ? g_rand_int_range(plant.random, 0, 6) : (int)(seed % 41);
    for (size_t i = 0; i < plant.inputs; i++) {
        fmpq_set_si(plant.ports + i, g_rand_int_range(plant.random, -3000, 3000), 3 << 10);
        for (int end = 0; end < 2; end++) {
            fmpq_set_si(ends[end] + i, g_rand_int_range(plant.random, 0, 4) * (end ? 1 : -1), 3);
            rational_shift(ends[end] + i, ends[end] + i, -narrowness);
            fmpq_add(ends[end] + i, ends[end] + i, plant.ports + i);
        }
    }
    plant.box = box_between(arena, plant.inputs, ends[0], ends[1]);
    ir_interpret(program, NULL, plant.ports + plant.inputs, plant.ports);
    return plant;
}

// sign * (port - its planted value) + margin >= 0
static PropertyInequality beyond(const Plant *plant, size_t port, slong sign, const fmpq *margin) {
    const fmpq *weight = exact_integer(plant->arena, sign);
    const fmpq *bias =
        exact_sub(plant->arena, margin, exact_mul(plant->arena, weight, plant->ports + port));
    return (PropertyInequality){{1, PORTS + port, weight, bias}, false};
}

static Decision decide(const Plant *plant, const PropertyInequality *inequalities, size_t count,
                       DecideOptions options) {
    PropertyHazard hazard = {plant->box, count, inequalities};
    Decision decision = (plant->ties ? ties_decide_property : decide_property)(
        plant->arena, plant->program, &(Property){1, &hazard}, &options);
    if (decision.kind == DECISION_REFUTED) {
        fmpq *ports =
            arena_copy_rationals(plant->arena, decision.point, plant->inputs + plant->outputs);
        ir_interpret(plant->program, NULL, ports + plant->inputs, ports);
        assert_true(box_holds(plant->box, ports) && property_is_met(&hazard, ports));
    }
    assert_true(decision.kind != DECISION_OPEN || decision.reason);
    return decision;
}

// Every output is pinned to its planted value, and in odd trials every input too. The margin only
// covers what the interpreter loses in smooth operations, times the gain of those that follow.
static void check_pinned(Arena *arena, const IrProgram *program, guint32 seed, slong gain_bits) {
    Plant plant = plant_point(arena, program, seed);
    const fmpq *margin =
        ir_is_smooth(program) ? exact_shift(arena, EXACT_ONE, gain_bits - 250) : EXACT_ZERO;
    plant.ties = seed % 16 < 2 && gain_bits <= 100;
    PropertyInequality pins[2 * MOST_PORTS];
    size_t count = 0;
    for (size_t port = seed % 2 ? 0 : plant.inputs; port < plant.inputs + plant.outputs; port++)
        for (slong sign = -1; sign <= 1; sign += 2)
            pins[count++] = beyond(&plant, port, sign, margin);
    DecideOptions options = {.most_steps = PLANTED_STEPS, .seed = seed};
    if (decide(&plant, pins, count, options).kind == DECISION_PROVED)
        fail_msg("seed %u: a planted point was proved away", seed);
}

static unsigned rounds(void) {
    const char *text = g_getenv("NNC_TEST_ROUNDS");
    return text ? (unsigned)g_ascii_strtoull(text, NULL, 10) : 1;
}

// Each output alone, so that no other condition hides a bound that is too tight.
static void check_ranges(Arena *arena, const IrProgram *program, guint32 seed) {
    Plant plant = plant_point(arena, program, seed);
    double lows[MOST_PORTS], highs[MOST_PORTS];
    for (size_t i = 0; i < MOST_PORTS; i++)
        lows[i] = -(highs[i] = INFINITY);
    Extent extent = extent_of_outputs(arena, program, &(Plan){.output_low = lows, highs}, plant.box,
                                      &(DecideOptions){.most_steps = PLANTED_STEPS});
    Sampler *sampler = sampler_new(arena, plant.box, FLOAT_F64, seed);
    fmpq *y = plant.ports + plant.inputs;
    for (int point = 0; point < 12; point++) {
        sampler_draw_exact(sampler, point % 2 ? SAMPLE_CORNER : SAMPLE_RANDOM, plant.ports);
        bool defined = ir_interpret(program, NULL, y, plant.ports);
        for (size_t i = 0; defined && i < plant.outputs; i++) {
            Ends exact = ends_of_rationals(y + i, y + i), range = extent.ranges[i];
            if (exact.high < range.low - SMOOTH_MARGIN || exact.low > range.high + SMOOTH_MARGIN)
                fail_msg("seed %u: %a is outside [%a, %a]", seed, exact.low, range.low, range.high);
        }
    }
}

// The line of each round lies below the exact output, at points where the planes may touch it.
// Gives whether some round raised the bound.
static bool check_tilts(Arena *arena, const IrProgram *program, guint32 seed) {
    enum { POINTS = 24, ROUNDS = 6 };
    Plant plant = plant_point(arena, program, 3 * seed + 1);
    const UnrolledProgram *unrolled = drift_unroll_outputs(arena, program, false, false);
    Enclosure *enclosure = enclosure_new(arena, unrolled, NULL, 0, NULL);
    Ends *values = ARENA_NEW(arena, Ends, unrolled->value_count);
    for (size_t i = 0; i < unrolled->value_count; i++)
        values[i] = i < plant.inputs
                        ? ends_of_rationals(plant.box->sides[i].low, plant.box->sides[i].high)
                        : ENDS_UNKNOWN;
    enclosure_narrow(enclosure, values, PLANTED_STEPS);
    Sampler *sampler = sampler_new(arena, plant.box, FLOAT_F64, seed);
    Probe *probe = probe_new(arena, unrolled);
    double sign = seed % 2 ? 1 : -1, first = 0;
    bool raised = false;
    for (int round = 0; round < ROUNDS; round++) {
        enclosure_seed(enclosure, 0, unrolled->forms[0], sign);
        const EnclosureBound *bound = enclosure_bound(enclosure);
        first = round ? first : bound->least[0];
        raised |= bound->least[0] > first;
        for (int point = 0; point < POINTS && !isnan(bound->least[0]); point++) {
            sampler_draw_exact(sampler, point % 3 ? SAMPLE_RANDOM : SAMPLE_CORNER, plant.ports);
            fmpq *y = plant.ports + plant.inputs;
            double line = bound->constant[0];
            for (size_t i = 0; i < plant.inputs; i++)
                line += bound->slopes[i][0] * rational_nearest(plant.ports + i);
            if (ir_interpret(program, NULL, y, plant.ports) &&
                line > sign * rational_nearest(y) + 0x1p-45 * (1 + fabs(line)))
                fail_msg("seed %u: round %d bounds too tightly", seed, round);
        }
        enclosure_tilt(enclosure, probe, 1.0 / (1 + round));
    }
    return raised;
}

static void tilted_planes_hold(void **state) {
    (void)state;
    unsigned raised = 0;
    for (guint32 seed = 0; seed < 300 * rounds(); seed++) {
        g_autoptr(Arena) arena = arena_new();
        RandomIr shape = {1 + seed % 2, 1, 2 + seed % 7, 3, 0, true, seed % 4 == 1, false};
        raised += check_tilts(
            arena,
            seed % 3 ? random_ir_program(arena, seed, shape)
                     : random_ir_layers(arena, seed, (uint32_t[]){2, 4, 3, 1}, 4, seed % 12 < 6),
            seed);
    }
    assert_true(raised >= 20);
}

static void planted_points_survive(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < 400 * rounds(); seed++) {
        g_autoptr(Arena) arena = arena_new();
        RandomIr shape = {1 + seed % 3, 1 + seed % 4, 3 + seed % 14, 10, 2,
                          seed % 5 < 3, seed % 5 < 2, seed % 5 == 0};
        const IrProgram *program = random_ir_program(arena, seed, shape);
        check_pinned(arena, program, seed, 100);
        check_ranges(arena, program, seed);
    }
}

static void planted_points_survive_huge_and_tiny_weights(void **state) {
    (void)state;
    static const int spreads[] = {4, 30, 120, 500, 1100};
    for (guint32 seed = 0; seed < 600 * rounds(); seed++) {
        g_autoptr(Arena) arena = arena_new();
        const IrProgram *program = harsh_ir_program(arena, seed, 1 + seed % 7, spreads[seed % 5]);
        check_pinned(arena, program, seed, (slong)spreads[seed % 5] * (seed % 7));
        if (seed % 5 < 2)
            check_ranges(arena, program, seed);
    }
}

// min(the first output of random layers, 0), with a spike of height 1 and this radius at `top`.
static const IrProgram *spiked_layers(Arena *arena, guint32 seed, const fmpq *top, slong radius) {
    const IrProgram *layers =
        random_ir_layers(arena, seed, (uint32_t[]){3, 12, 12, 1}, 4, seed % 2);
    IrBuilder *builder = ir_builder_new(arena);
    ir_begin_function(builder, 3);
    for (size_t i = 0; i < ir_entry(layers)->instruction_count; i++)
        ir_append(builder, ir_entry(layers)->instructions[i]);
    IrValue terms[3], last[2];
    last[0] =
        ir_append(builder, (IrInstruction){IR_CLAMP, .operand_count = 1, ir_entry(layers)->outputs,
                                           .clamp = {NULL, EXACT_ZERO}});
    fmpq *weights = arena_rationals(arena, 3);
    for (IrValue i = 0; i < 3; i++) {
        terms[i] = ir_append(builder, (IrInstruction){IR_LINEAR, .operand_count = 1, &i,
                                                      .linear = {EXACT_MINUS_ONE, top + i}});
        terms[i] = ir_append(builder, (IrInstruction){IR_ABS, .operand_count = 1, terms + i});
        rational_shift(weights + i, EXACT_MINUS_ONE, -radius);
    }
    last[1] = ir_append(builder, (IrInstruction){IR_LINEAR, .operand_count = 3, terms,
                                                 .linear = {weights, EXACT_ONE}});
    last[1] = ir_append(builder, (IrInstruction){IR_MAX, .operand_count = 2, last});
    ir_end_function(builder, last + 1, 1);
    return ir_finish(builder);
}

// Just below the spike's top there is a counterexample, and just above it a proof.
static void near_ties_are_decided(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < 24; seed++) {
        g_autoptr(Arena) arena = arena_new();
        fmpq *ports = arena_rationals(arena, 4);
        for (size_t i = 0; i < 3; i++)
            fmpq_set_si(ports + i, (slong)((seed + 1) * (i + 3) % 13) - 6, 7);
        fmpq_one(ports + 3);
        Plant plant = {arena,
                       NULL,
                       spiked_layers(arena, seed, ports, -(slong)(seed % 16)),
                       3,
                       1,
                       ports,
                       box_uniform(arena, 3, interval_closed(EXACT_MINUS_ONE, EXACT_ONE)),
                       false};
        DecideOptions options = {.most_steps = 100000000};
        PropertyInequality below = beyond(&plant, 3, 1, exact_shift(arena, EXACT_ONE, -16));
        PropertyInequality above = beyond(&plant, 3, 1, exact_shift(arena, EXACT_MINUS_ONE, -16));
        assert_int_equal(decide(&plant, &below, 1, options).kind, DECISION_REFUTED);
        assert_int_equal(decide(&plant, &above, 1, options).kind, DECISION_PROVED);
    }
}

static void threads_change_nothing(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    Plant plant =
        plant_point(arena, random_ir_layers(arena, 5, (uint32_t[]){6, 30, 30, 30, 1}, 5, false), 1);
    plant.box = box_uniform(arena, 6, interval_closed(EXACT_MINUS_ONE, EXACT_ONE));
    PropertyInequality gap[] = {beyond(&plant, 6, 1, EXACT_ZERO),
                                beyond(&plant, 6, -1, EXACT_ZERO)};
    Decision alone = decide(&plant, gap, 2, (DecideOptions){.most_steps = 60000000});
    Decision shared = decide(&plant, gap, 2, (DecideOptions){.most_steps = 60000000, .threads = 3});
    assert_true(alone.boxes > 1000);
    assert_int_equal(alone.steps, shared.steps);
    assert_string_equal(alone.reason, shared.reason);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(planted_points_survive),
        cmocka_unit_test(planted_points_survive_huge_and_tiny_weights),
        cmocka_unit_test(tilted_planes_hold),
        cmocka_unit_test(near_ties_are_decided),
        cmocka_unit_test(threads_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
