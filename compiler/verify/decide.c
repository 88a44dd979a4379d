// Hazards that share a box are the goals of one run of the splitter, each at the level zero.
#include "verify/decide.h"

#include "analysis/drift.h"
#include "analysis/limits.h"
#include "graph/domain.h"
#include "ir/interpret.h"
#include "numeric/decimal.h"
#include "support/stop.h"
#include "verify/goals.h"

enum { MANY_INEQUALITIES = 2 * LIMIT_SPLIT_INPUTS };

// With several boxes each gets a short turn first, so that a hard one hides no easy counterexample.
enum { FIRST_TURN_STEPS = 20000000, STEPS_OF_EXACT_WORK = 100, LEAST_COMPILED_STEPS = 30000000 };

#define MOST_EXACT_WORK ((uint64_t)1 << 30)

typedef struct {
    Arena *arena;
    const IrProgram *program;
    const PropertyHazard *hazards;
    const Plan *compiled; // if it is about that code, which is only ever proved
    Goals goals;
    Decision *decision;
} Decider;

static void suspect(SplitWorker *worker, size_t goal, double height, int lane) {
    if (height < 0 || height <= worker->suspicion)
        return;
    worker->suspicion = height;
    worker->suspected_goal = goal;
    for (size_t i = 0; i < worker->splitter->box->count; i++)
        worker->suspect[i] = worker->probe->values[i][lane];
}

static void visit(SplitWorker *worker) {
    const Decider *decider = worker->splitter->data;
    int points = goals_bound(worker, &decider->goals);
    if (points > 0 && !decider->compiled)
        goals_hunt(worker, &decider->goals, points, suspect);
}

// The interpreter only approximates a smooth operation, so the engine must agree at the point.
static bool bounds_confirm(Splitter *splitter, const fmpq *x, size_t goal) {
    const Goals *goals = &((const Decider *)splitter->data)->goals;
    const UnrolledProgram *program = splitter->program;
    g_autoptr(Arena) scratch = arena_new();
    Enclosure *enclosure = enclosure_new(scratch, program, NULL, 0, NULL);
    Ends *values = ARENA_NEW(scratch, Ends, program->value_count);
    for (size_t i = 0; i < program->value_count; i++)
        values[i] = i < program->input_count ? ends_of_rationals(x + i, x + i) : ENDS_UNKNOWN;
    enclosure_narrow(enclosure, values, FIRST_TURN_STEPS);
    bool confirmed = true;
    for (size_t k = goals->first[goal]; confirmed && k < goals->first[goal + 1]; k++) {
        enclosure_seed(enclosure, 0, program->forms[k], 1);
        double least = fmax(enclosure_bound(enclosure)->least[0], values[program->forms[k]].low);
        confirmed = goals->strict[k] ? least > 0 : least >= 0;
    }
    splitter->steps += enclosure_take_steps(enclosure);
    return confirmed;
}

static bool confirm_exactly(Splitter *splitter, fmpq *ports, size_t goal) {
    Decider *decider = splitter->data;
    size_t inputs = splitter->box->count, outputs = ir_entry(decider->program)->output_count;
    box_clamp(splitter->box, ports);
    if (ir_is_smooth(decider->program) && !bounds_confirm(splitter, ports, goal))
        return false;
    IrRun run = {.most_work = MOST_EXACT_WORK};
    bool met = ir_interpret(decider->program, &run, ports + inputs, ports) &&
               property_is_met(decider->hazards + goal, ports);
    splitter->steps += run.work * STEPS_OF_EXACT_WORK;
    if (!met)
        return false;
    decider->decision->hazard += goal;
    decider->decision->point = arena_copy_rationals(decider->arena, ports, inputs + outputs);
    decider->decision->outputs = decider->decision->point + inputs;
    return true;
}

// A witness is a short decimal if it can be, so that it is printed exactly. The last try is just
// inside the box, for bounds that are strict.
static bool confirm(Splitter *splitter, const double *point, size_t goal) {
    const IrFunction *entry = ir_entry(((const Decider *)splitter->data)->program);
    g_autoptr(Arena) scratch = arena_new();
    fmpq *ports = arena_rationals(scratch, entry->input_count + entry->output_count);
    for (int attempt = 0; attempt < 4; attempt++) {
        for (size_t i = 0; i < entry->input_count; i++) {
            char text[DECIMAL_BYTES];
            Interval side = splitter->box->sides[i];
            double x = point[i];
            if (attempt == 3)
                x += (ends_middle(ends_of_rationals(side.low, side.high)) - x) * 0x1p-20;
            x = isfinite(x) ? x : 0;
            bool single = attempt == 0 && isfinite((float)x);
            size_t length =
                decimal_format(text, single ? (float)x : x, single ? FLOAT_F32 : FLOAT_F64);
            if (attempt == 2 || !decimal_parse_exact(ports + i, text, length))
                rational_set_double(ports + i, x);
        }
        if (confirm_exactly(splitter, ports, goal))
            return true;
    }
    return false;
}

static const char *why_open(Arena *arena, const Splitter *splitter, SplitEnd end) {
    static const char *const causes[] = {
        [SPLIT_OUT_OF_STEPS] = "the budget of steps ran out, which nnc verify --timeout lifts",
        [SPLIT_OUT_OF_TIME] = "the time ran out",
        [SPLIT_OUT_OF_MEMORY] = "too many boxes were waiting",
        [SPLIT_TOO_FINE] = "some points are too near a tie to be decided in doubles"};
    double gap = -INFINITY;
    for (size_t i = 0; i < splitter->goal_count; i++)
        gap = MAX(gap, splitter->bounds[i]);
    const char *miss = isinf(gap) ? "some value has no bound"
                                  : arena_printf(arena, "the bounds miss by up to %.2g", gap);
    if (end == SPLIT_TOO_MANY_INPUTS)
        return arena_printf(arena, "%s, and a box is not split where more than %d inputs vary",
                            miss, LIMIT_SPLIT_INPUTS);
    return arena_printf(arena, "%s; %.3g%% of %s is left, in %zu box%s, where %s", causes[end],
                        100 * splitter->volume_left, domain_text(arena, splitter->box),
                        splitter->boxes_left, splitter->boxes_left == 1 ? "" : "es", miss);
}

// The box already holds a bound on one input, but for its strictness. Of many, none is kept.
static bool is_kept(const PropertyHazard *hazard, size_t index) {
    LinearForm form = hazard->inequalities[index].form;
    return hazard->count <= MANY_INEQUALITIES || form.count != 1 ||
           form.indices[0] >= hazard->box->count;
}

// A hazard with no inequality gets one that always holds. NULL past a limit.
static const UnrolledProgram *set_goals(Arena *arena, Decider *decider, size_t count) {
    size_t *first = ARENA_NEW(arena, size_t, count + 1);
    GArray *forms = arena_array(arena, sizeof(LinearForm)),
           *strict = arena_array(arena, sizeof(bool));
    for (size_t i = 0; i < count; i++) {
        const PropertyHazard *hazard = decider->hazards + i;
        for (size_t k = 0; k < hazard->count; k++)
            if (is_kept(hazard, k)) {
                g_array_append_val(forms, hazard->inequalities[k].form);
                g_array_append_val(strict, hazard->inequalities[k].strict);
            }
        if (forms->len == first[i]) {
            g_array_append_vals(forms, &(LinearForm){.bias = EXACT_ONE}, 1);
            g_array_append_vals(strict, &(bool){false}, 1);
        }
        first[i + 1] = forms->len;
        if ((first[i + 1] - first[i]) * hazard->box->count > 4 * (size_t)LIMIT_UNROLLED_VALUES)
            return NULL;
    }
    decider->goals = (Goals){count, first, (const bool *)strict->data};
    return unroll_program(arena, decider->program, (const LinearForm *)forms->data, forms->len,
                          decider->compiled != NULL);
}

static DecisionKind decide_box(Decider decider, size_t count, const DecideOptions *options) {
    g_autoptr(Arena) scratch = stop_arena_new(decider.arena);
    Decision *decision = decider.decision;
    Splitter splitter = {set_goals(scratch, &decider, count),
                         .box = decider.hazards->box,
                         count,
                         count,
                         ARENA_NEW(scratch, double, count),
                         visit,
                         confirm,
                         &decider};
    if (!splitter.program) {
        decision->reason = arena_printf(
            decider.arena, "unrolled, the network and the property are past the limit of %d values",
            LIMIT_UNROLLED_VALUES);
        return DECISION_OPEN;
    }
    if (decider.compiled)
        splitter.noise = drift_noise(scratch, splitter.program, decider.compiled, true);
    SplitEnd end = split_run(scratch, &splitter, options);
    decision->steps += splitter.steps;
    decision->boxes += splitter.boxes;
    if (end == SPLIT_SETTLED || end == SPLIT_CONFIRMED)
        return end == SPLIT_SETTLED ? DECISION_PROVED : DECISION_REFUTED;
    decision->reason = why_open(decider.arena, &splitter, end);
    return DECISION_OPEN;
}

static size_t sharing_box(const Property *property, size_t first) {
    size_t end = first;
    while (end < property->count && property->hazards[end].box == property->hazards[first].box)
        end++;
    return end - first;
}

static bool is_spent(const Decision *decision, const DecideOptions *options) {
    return (options->most_steps && decision->steps >= options->most_steps) ||
           (options->deadline && g_get_monotonic_time() >= options->deadline);
}

static Decision decide_boxes(Arena *arena, const IrProgram *program, const Plan *compiled,
                             const Property *property, const DecideOptions *options) {
    Decision decision = {.kind = DECISION_PROVED};
    g_autofree bool *proved = g_new0(bool, property->count + 1);
    for (int turn = sharing_box(property, 0) == property->count; turn < 2; turn++)
        for (size_t first = 0, count; first < property->count; first += count) {
            count = sharing_box(property, first);
            if (proved[first] || stop_is_asked(arena) ||
                (decision.boxes > 0 && is_spent(&decision, options)))
                continue;
            DecideOptions limited = *options;
            limited.most_steps = options->most_steps ? options->most_steps - decision.steps : 0;
            if (turn == 0 && (!limited.most_steps || limited.most_steps > FIRST_TURN_STEPS))
                limited.most_steps = FIRST_TURN_STEPS;
            decision.hazard = first;
            Decider decider = {arena, program, property->hazards + first, compiled,
                               .decision = &decision};
            decision.kind = decide_box(decider, count, &limited);
            proved[first] = decision.kind == DECISION_PROVED;
            if (decision.kind == DECISION_REFUTED)
                return decision;
        }
    size_t left = 0;
    for (size_t first = 0; first < property->count; first += sharing_box(property, first))
        left += !proved[first];
    decision.kind = left ? DECISION_OPEN : DECISION_PROVED;
    if (left > 1 || (left && !decision.reason))
        decision.reason =
            arena_printf(arena, "%s; %zu of the property's boxes are open",
                         decision.reason ? decision.reason : "the budget ran out", left);
    return decision;
}

Decision decide_property(Arena *arena, const IrProgram *program, const Property *property,
                         const DecideOptions *options) {
    return decide_boxes(arena, program, NULL, property, options);
}

// That the rounded witness fails none of its hazard's inequalities. NULL if it is out of range.
static const Property *witness_stands(Arena *arena, const Plan *plan, const PropertyHazard *met,
                                      const fmpq *witness) {
    fmpq *point = arena_rationals(arena, met->box->count);
    for (size_t i = 0; i < met->box->count; i++) {
        double x = rational_to_float(witness + i, plan->io, MPFR_RNDN);
        if (!isfinite(x))
            return NULL;
        rational_set_double(point + i, x);
    }
    PropertyCondition *all = ARENA_NEW(arena, PropertyCondition, met->count);
    for (size_t i = 0; i < met->count; i++)
        all[i] = (PropertyCondition){PROPERTY_ATOM, .atom = met->inequalities[i]};
    return property_avoiding(
        arena, property_negate(arena, property_join(arena, PROPERTY_ALL, all, met->count)),
        met->box->count, box_between(arena, met->box->count, point, point)->sides, NULL);
}

bool decide_carries_over(const Arena *job_arena, const IrProgram *program, const Plan *plan,
                         const Property *property, const Decision *decision,
                         const DecideOptions *options) {
    g_autoptr(Arena) arena = stop_arena_new(job_arena);
    if (decision->kind == DECISION_REFUTED)
        property =
            witness_stands(arena, plan, property->hazards + decision->hazard, decision->point);
    if (decision->kind == DECISION_OPEN || !property)
        return false;
    DecideOptions limited = *options;
    limited.most_steps = 2 * decision->steps + LEAST_COMPILED_STEPS;
    return decide_boxes(arena, program, plan, property, &limited).kind == DECISION_PROVED;
}
