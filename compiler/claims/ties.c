// Let m be the least of a hazard's strict forms, or else 1. At a point of the hazard m is positive,
// and so is f + m / 2^64 for each other form f. So the hazard has no point if the ramp of the least
// of all these is within 0 of 0, which is a claim like any other.
#include "claims/ties.h"

#include "claims/atoms.h"
#include "claims/gap.h"
#include "claims/translate.h"
#include "ir/interpret.h"

enum {
    FIRST_STEPS = 1 << 26,
    TIE_WORK = 1 << 22,
    WORK_A_HAZARD = 1 << 10,
    MOST_OPERANDS = 4096,
    LEEWAY_BITS = 64,
    SMOOTH_BITS = 128,
};

typedef struct {
    Arena *arena;
    const IrProgram *program;
    const PropertyHazard *hazard;
    QuantityWork *work;
    const fmpq *met; // the inputs and outputs at a point of the hazard
} TieSearch;

// The interpreter only approximates a smooth operation.
static bool judge(void *data, const fmpq *point) {
    TieSearch *search = data;
    g_autoptr(Arena) scratch = arena_new();
    size_t inputs = search->hazard->box->count;
    size_t count = inputs + ir_entry(search->program)->output_count;
    fmpq *ports = arena_rationals(scratch, count);
    for (size_t i = 0; i < inputs; i++)
        fmpq_set(ports + i, point + i);
    box_clamp(search->hazard->box, ports);
    IrRun run = {.most_work = TIE_WORK};
    if (!ir_is_smooth(search->program) &&
        ir_interpret(search->program, &run, ports + inputs, ports) &&
        property_is_met(search->hazard, ports))
        search->met = arena_copy_rationals(search->arena, ports, count);
    search->work->spent += run.work / 4;
    return search->met != NULL;
}

static QuantityForm depth_in(QuantitySpace *space, const PropertyHazard *hazard,
                             const QuantityForm *ports) {
    QuantityForm least = quantity_constant(EXACT_ONE), leeway = least;
    bool any = false;
    for (int strict = 1; strict >= 0; strict--, leeway = least)
        for (size_t k = 0; k < hazard->count && !quantity_exhausted(space); k++) {
            if (hazard->inequalities[k].strict != strict)
                continue;
            QuantityForm f = quantity_combine(space, hazard->inequalities[k].form, ports);
            // One that always holds, as a side of the box does, says nothing.
            Interval range = quantity_bounds(space, f);
            if (range.low && fmpq_sgn(range.low) >= strict)
                continue;
            if (!strict)
                f = quantity_add(space, f, exact_shift(space->arena, EXACT_ONE, -LEEWAY_BITS),
                                 leeway);
            least = any ? atoms_scalar(space, SCALAR_MIN, least, f) : f;
            any = true;
        }
    return atoms_ramp(space, least);
}

static Verdict decide_hazard(TieSearch *search, bool *ask_solver) {
    g_autoptr(Arena) arena = stop_arena_new(search->arena);
    const Box *box = search->hazard->box;
    const IrFunction *entry = ir_entry(search->program);
    QuantitySpace *space = quantity_space_new(arena, search->work, SMOOTH_BITS);
    QuantityForm *ports = ARENA_NEW(arena, QuantityForm, box->count + entry->output_count);
    for (size_t i = 0; i < box->count; i++)
        ports[i] = quantity_variable(space, box->sides[i]);
    if (!translate_function(space, entry, ports, ports + box->count) || space->doubted)
        return VERDICT_UNKNOWN;
    fmpq *anchor = arena_rationals(arena, box->count);
    box_clamp(box, anchor);
    Interval seen = interval_point(EXACT_ZERO);
    ClaimGap gap = {
        space, depth_in(space, search->hazard, ports), EXACT_ZERO, judge, search, anchor, &seen};
    return gap_decide(&gap, false, ask_solver);
}

static bool is_small(const IrProgram *program) {
    size_t size = 0;
    for (size_t i = 0; i < program->function_count; i++)
        for (size_t j = 0; j < program->functions[i]->instruction_count; j++) {
            const IrInstruction *instruction = program->functions[i]->instructions + j;
            size += instruction->op == IR_DENSE ? affine_nonzeros(instruction->dense.map)
                                                : instruction->operand_count;
        }
    return size <= MOST_OPERANDS;
}

Decision ties_decide_property(Arena *arena, const IrProgram *program, const Property *property,
                              const DecideOptions *options) {
    if (!is_small(program))
        return decide_property(arena, program, property, options);
    DecideOptions briefly = *options;
    briefly.most_steps = options->most_steps ? MIN(options->most_steps, FIRST_STEPS) : FIRST_STEPS;
    Decision first = decide_property(arena, program, property, &briefly);
    if (first.kind != DECISION_OPEN ||
        (options->deadline && g_get_monotonic_time() >= options->deadline))
        return first;
    PropertyHazard *open = ARENA_NEW(arena, PropertyHazard, property->count);
    size_t *places = ARENA_NEW(arena, size_t, property->count), left = 0;
    QuantityWork work = {0, TIE_WORK};
    bool ask_solver = true;
    for (size_t i = 0; i < property->count; i++) {
        TieSearch search = {arena, program, property->hazards + i, &work, NULL};
        work.spent += WORK_A_HAZARD;
        Verdict verdict =
            work.spent < work.most ? decide_hazard(&search, &ask_solver) : VERDICT_UNKNOWN;
        if (search.met)
            return (Decision){DECISION_REFUTED,
                              first.steps,
                              first.boxes,
                              i,
                              search.met,
                              search.met + search.hazard->box->count,
                              NULL};
        open[left] = *search.hazard;
        places[left] = i;
        left += verdict != VERDICT_PROVED;
    }
    Decision rest = left ? decide_property(arena, program, &(Property){left, open}, options)
                         : (Decision){.kind = DECISION_PROVED};
    rest.hazard = places[rest.hazard];
    rest.steps += first.steps;
    rest.boxes += first.boxes;
    return rest;
}
