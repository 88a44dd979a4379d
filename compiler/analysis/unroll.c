#include "analysis/unroll.h"

#include "analysis/limits.h"
#include "analysis/relations.h"

typedef struct {
    Arena *arena;
    GArray *gates, *sums;
    GArray *levels;        // of each value
    GHashTable *converted; // matrices and functions, by what they were made from
    uint64_t size;         // so far, against LIMIT_UNROLLED_VALUES
    UnrolledProgram *result;
    bool as_compiled;
    GArray *limits;
} Unroller;

static uint32_t level_of(const Unroller *unroller, const uint32_t *values, size_t count) {
    uint32_t level = 0;
    for (size_t i = 0; i < count; i++)
        level = MAX(level, g_array_index(unroller->levels, uint32_t, values[i]));
    return level;
}

static uint32_t add_values(Unroller *unroller, uint32_t count, uint32_t level, uint32_t operands) {
    for (uint32_t i = 0; i < count; i++)
        g_array_append_val(unroller->levels, level);
    unroller->size += count + operands / 8;
    unroller->result->operand_count += operands;
    unroller->result->level_count = MAX(unroller->result->level_count, level + 1);
    return unroller->levels->len - count;
}

static uint32_t add_sum(Unroller *unroller, const UnrolledMatrix *matrix, const uint32_t *operands,
                        UnrolledRole role) {
    uint32_t level = level_of(unroller, operands, matrix->columns);
    UnrolledSum sum = {matrix,
                       arena_copy(unroller->arena, operands, matrix->columns, sizeof level),
                       add_values(unroller, matrix->rows, level, matrix->columns),
                       level,
                       role,
                       NULL};
    g_array_append_val(unroller->sums, sum);
    unroller->result->weight_count += matrix->row_start[matrix->rows];
    unroller->result->widest = MAX(unroller->result->widest, MAX(matrix->rows, matrix->columns));
    return sum.result;
}

static uint32_t add_constant(Unroller *unroller, const fmpq *value) {
    return add_sum(unroller, unroll_row(unroller->arena, 0, NULL, value), NULL, UNROLLED_AUXILIARY);
}

static uint32_t add_difference(Unroller *unroller, uint32_t a, uint32_t b) {
    static const double weights[] = {1, -1}, bias[] = {0};
    static const size_t row_start[] = {0, 2};
    static const uint32_t columns[] = {0, 1};
    static const UnrolledMatrix difference = {1,    2,       true, true,      1,
                                              bias, weights, 0,    row_start, columns};
    return add_sum(unroller, &difference, (uint32_t[]){a, b}, UNROLLED_AUXILIARY);
}

static uint32_t add_gate(Unroller *unroller, RelaxGate gate, size_t arity) {
    for (size_t i = arity; i < G_N_ELEMENTS(gate.operands); i++)
        gate.operands[i] = gate.operands[0];
    gate.level = level_of(unroller, gate.operands, arity) + 1;
    gate.result = add_values(unroller, 1, gate.level, 2);
    g_array_append_val(unroller->gates, gate);
    return gate.result;
}

// An instruction at work, in a call of its function.
typedef struct {
    Unroller *unroller;
    const IrInstruction *instruction;
    const uint32_t *x;
    uint32_t *results;
} UnrollSite;

static uint32_t add_rectifier(const UnrollSite *site, uint32_t x, double leak) {
    RelaxGate gate = {RELAX_RECTIFIER, .operands = {x}, .leak = leak, .source = site->instruction};
    return add_gate(site->unroller, gate, 1);
}

static uint32_t add_function(Unroller *unroller, const SketchFunction *function, uint32_t x,
                             const IrInstruction *source) {
    RelaxGate gate = {RELAX_SKETCHED, .operands = {x}, .function = function, .source = source};
    return add_gate(unroller, gate, 1);
}

static uint32_t add_extremum(const UnrollSite *site, RelaxKind kind, uint32_t a, uint32_t b) {
    RelaxGate gate = {kind, .operands = {add_difference(site->unroller, a, b), b, a},
                      .source = site->instruction};
    return add_gate(site->unroller, gate, 3);
}

static uint32_t sketched(const UnrollSite *site, const SketchFunction *function) {
    return add_function(site->unroller, function, site->x[0], site->instruction);
}

static const void *recall(const UnrollSite *site, const void *key) {
    return g_hash_table_lookup(site->unroller->converted, key);
}

static const void *remember(const UnrollSite *site, const void *key, const void *converted) {
    g_hash_table_insert(site->unroller->converted, (void *)key, (void *)converted);
    return converted;
}

// Each name_steps gives the operation's first result, and fills in any others.

static uint32_t linear_steps(const UnrollSite *site) {
    const IrInstruction *sum = site->instruction;
    const UnrolledMatrix *row = recall(site, sum);
    if (!row)
        row = remember(site, sum,
                       unroll_row(site->unroller->arena, sum->operand_count, sum->linear.weights,
                                  sum->linear.bias));
    return add_sum(site->unroller, row, site->x, UNROLLED_COMPUTED);
}

static uint32_t clamp_steps(const UnrollSite *site) {
    const fmpq *low = site->instruction->clamp.low, *high = site->instruction->clamp.high;
    uint32_t x = site->x[0];
    if (low)
        x = fmpq_is_zero(low) ? add_rectifier(site, x, 0)
                              : add_extremum(site, RELAX_MAX, x, add_constant(site->unroller, low));
    return high ? add_extremum(site, RELAX_MIN, x, add_constant(site->unroller, high)) : x;
}

static uint32_t abs_steps(const UnrollSite *site) {
    return add_rectifier(site, site->x[0], -1);
}

static uint32_t min_steps(const UnrollSite *site) {
    return add_extremum(site, RELAX_MIN, site->x[0], site->x[1]);
}

static uint32_t max_steps(const UnrollSite *site) {
    return add_extremum(site, RELAX_MAX, site->x[0], site->x[1]);
}

static uint32_t chord_steps(const UnrollSite *site) {
    const IrInstruction *chord = site->instruction;
    const SketchFunction *function = recall(site, chord);
    if (!function)
        function =
            remember(site, chord,
                     sketch_of_chord(site->unroller->arena, chord->chord.grid, chord->chord.limit));
    return sketched(site, function);
}

static uint32_t curve_steps(const UnrollSite *site) {
    const IrCurve *curve = site->instruction->curve;
    const SketchFunction *function = recall(site, curve);
    if (!function)
        function = remember(site, curve, sketch_of_curve(site->unroller->arena, curve));
    return sketched(site, function);
}

#define SKETCHED_STEPS(NAME, name)                                                                 \
    static uint32_t name##_steps(const UnrollSite *site) {                                         \
        return sketched(site, &SKETCH_##NAME);                                                     \
    }
SKETCHED_STEPS(TRIANGLE, triangle)
SKETCHED_STEPS(SIGMOID, sigmoid)
SKETCHED_STEPS(TANH, tanh)
SKETCHED_STEPS(SQRT, sqrt)
SKETCHED_STEPS(EXP, exp)
SKETCHED_STEPS(EXPM1, expm1)
SKETCHED_STEPS(LN, ln)
SKETCHED_STEPS(LOG1P, log1p)
SKETCHED_STEPS(SIN, sin)
SKETCHED_STEPS(COS, cos)
SKETCHED_STEPS(ERF, erf)
SKETCHED_STEPS(ATAN, atan)

static uint32_t add_product(const UnrollSite *site, uint32_t a, uint32_t b) {
    RelaxGate gate = {RELAX_PRODUCT, .operands = {a, b}, .source = site->instruction};
    return add_gate(site->unroller, gate, 2);
}

static uint32_t multiply_steps(const UnrollSite *site) {
    return site->x[0] == site->x[1] ? sketched(site, &SKETCH_SQUARE)
                                    : add_product(site, site->x[0], site->x[1]);
}

static uint32_t divide_steps(const UnrollSite *site) {
    return add_product(site, site->x[0],
                       add_function(site->unroller, &SKETCH_RECIPROCAL, site->x[1], NULL));
}

static uint32_t select_steps(const UnrollSite *site) {
    RelaxGate gate = {RELAX_SELECT, .operands = {site->x[1], site->x[2], site->x[0]},
                      .source = site->instruction};
    return add_gate(site->unroller, gate, 3);
}

// With m the largest operand, exp(x - m - ln(the sum of exp(x - m))). Nothing overflows.
static uint32_t softmax_steps(const UnrollSite *site) {
    Unroller *unroller = site->unroller;
    uint32_t count = site->instruction->operand_count;
    g_autofree uint32_t *terms = g_memdup2(site->x, count * sizeof *terms);
    g_autofree fmpq *ones = g_new(fmpq, count);
    for (uint32_t left = count; left > 1; left = (left + 1) / 2)
        for (uint32_t i = 0; i < left / 2; i++)
            terms[i] = add_extremum(&(UnrollSite){.unroller = unroller}, RELAX_MAX, terms[i],
                                    terms[left - 1 - i]);
    for (uint32_t i = 0, largest = terms[0]; i < count; i++) {
        site->results[i] = add_difference(unroller, site->x[i], largest);
        terms[i] = add_function(unroller, &SKETCH_SHARE, site->results[i], NULL);
        ones[i] = *EXACT_ONE;
    }
    uint32_t total = add_sum(unroller, unroll_row(unroller->arena, count, ones, EXACT_ZERO), terms,
                             UNROLLED_AUXILIARY);
    total = add_extremum(&(UnrollSite){.unroller = unroller}, RELAX_MAX, total,
                         add_constant(unroller, EXACT_ONE));
    uint32_t logarithm = add_function(unroller, &SKETCH_LN, total, NULL);
    for (uint32_t i = 0; i < count; i++)
        site->results[i] =
            add_function(unroller, &SKETCH_SHARE,
                         add_difference(unroller, site->results[i], logarithm), site->instruction);
    return site->results[0];
}

static uint32_t dense_steps(const UnrollSite *site) {
    const IrInstruction *dense = site->instruction;
    const UnrolledMatrix *matrix = recall(site, dense->dense.map);
    if (!matrix)
        matrix =
            remember(site, dense->dense.map, unroll_map(site->unroller->arena, dense->dense.map));
    uint32_t first = add_sum(site->unroller, matrix, site->x, UNROLLED_COMPUTED);
    GArray *sums = site->unroller->sums;
    g_array_index(sums, UnrolledSum, sums->len - 1).dense = dense->dense.map;
    for (uint32_t i = 0; i < matrix->rows; i++) {
        double leak = dense->dense.leaks ? unroll_number(dense->dense.leaks + i, &(bool){0}) : 0;
        site->results[i] = dense->rectified ? add_rectifier(site, first + i, leak) : first + i;
    }
    return site->results[0];
}

static void unroll_function(Unroller *unroller, const IrFunction *function, const uint32_t *x,
                            uint32_t *y);

static bool has_room(const Unroller *unroller) {
    return unroller->size <= LIMIT_UNROLLED_VALUES;
}

static uint32_t call_steps(const UnrollSite *site) {
    for (uint64_t i = 0; i < site->instruction->call.iterations && has_room(site->unroller); i++)
        unroll_function(site->unroller, site->instruction->call.callee, i ? site->results : site->x,
                        site->results);
    return site->results[0];
}

static uint32_t map_steps(const UnrollSite *site) {
    const IrFunction *callee = site->instruction->call.callee;
    size_t count = site->instruction->operand_count / callee->input_count;
    g_autofree uint32_t *ports = g_new0(uint32_t, callee->input_count + callee->output_count);
    for (size_t i = 0; i < count && has_room(site->unroller); i++) {
        for (size_t k = 0; k < callee->input_count; k++)
            ports[k] = site->x[k * count + i];
        unroll_function(site->unroller, callee, ports, ports);
        for (size_t k = 0; k < callee->output_count; k++)
            site->results[k * count + i] = ports[k];
    }
    return site->results[0];
}

static bool unroll_instruction(void *data, const IrInstruction *instruction, void *operands,
                               void *results) {
    static uint32_t (*const steps[])(const UnrollSite *) = {
#define STEPS_OF(NAME, name) name##_steps,
        IR_OPERATIONS(STEPS_OF)
#undef STEPS_OF
    };
    UnrollSite site = {data, instruction, operands, results};
    GArray *gates = site.unroller->gates;
    guint first = gates->len;
    site.results[0] = steps[instruction->op](&site);
    if (site.unroller->as_compiled && !ir_callee(instruction) && first < gates->len) {
        const uint32_t *kept =
            arena_copy(site.unroller->arena, operands, instruction->operand_count, sizeof *kept);
        for (guint i = first; i < gates->len; i++)
            g_array_index(gates, RelaxGate, i).source_operands = kept;
    }
    return has_room(data);
}

static void add_limits(Unroller *unroller, const IrFunction *function, const uint32_t *values) {
    const UnrollSite site = {.unroller = unroller};
    const GArray *relations = recall(&site, function);
    if (!relations)
        relations = remember(&site, function, relations_find(unroller->arena, function));
    for (guint i = 0; i < relations->len; i++) {
        Relation found = g_array_index(relations, Relation, i);
        g_array_set_size(unroller->limits, unroller->levels->len);
        g_array_index(unroller->limits, UnrolledLimit, values[found.result]) =
            (UnrolledLimit){found.ceiling,
                            found.kind == RELATION_BLEND,
                            values[found.factor],
                            {values[found.value], values[found.other]}};
    }
}

// `x` and `y` may be the same array.
static void unroll_function(Unroller *unroller, const IrFunction *function, const uint32_t *x,
                            uint32_t *y) {
    g_autofree uint32_t *values = g_new0(uint32_t, function->value_count + 1);
    memcpy(values, x, function->input_count * sizeof *x);
    unroller->size += 1 + function->input_count / 64;
    if (ir_walk(function, values, sizeof *values, unroll_instruction, unroller) &&
        !unroller->as_compiled)
        add_limits(unroller, function, values);
    ir_gather(y, values, sizeof *values, function->outputs, function->output_count);
}

static int compare_gates(const void *a, const void *b) {
    return (int)((const RelaxGate *)a)->level - (int)((const RelaxGate *)b)->level;
}

static int compare_sums(const void *a, const void *b) {
    return (int)((const UnrolledSum *)a)->level - (int)((const UnrolledSum *)b)->level;
}

// GLib's sort is stable, so sums still follow their operands.
static void sort_into_levels(Unroller *unroller) {
    UnrolledProgram *result = unroller->result;
    g_array_sort(unroller->gates, compare_gates);
    g_array_sort(unroller->sums, compare_sums);
    result->gates = (const RelaxGate *)unroller->gates->data;
    result->sums = (const UnrolledSum *)unroller->sums->data;
    result->gate_count = unroller->gates->len;
    result->sum_count = unroller->sums->len;
    result->value_count = unroller->levels->len;
    UnrolledLevel *levels = ARENA_NEW(unroller->arena, UnrolledLevel, result->level_count + 1);
    for (uint32_t i = 0; i < result->gate_count; i++)
        levels[result->gates[i].level + 1].first_gate++;
    for (uint32_t i = 0; i < result->sum_count; i++)
        levels[result->sums[i].level + 1].first_sum++;
    for (uint32_t i = 0; i < result->level_count; i++) {
        levels[i + 1].first_gate += levels[i].first_gate;
        levels[i + 1].first_sum += levels[i].first_sum;
    }
    result->levels = levels;
}

const UnrolledProgram *unroll_program(Arena *arena, const IrProgram *program,
                                      const LinearForm *forms, size_t form_count,
                                      bool as_compiled) {
    const IrFunction *entry = ir_entry(program);
    Unroller unroller = {arena,
                         arena_array(arena, sizeof(RelaxGate)),
                         arena_array(arena, sizeof(UnrolledSum)),
                         arena_array(arena, sizeof(uint32_t)),
                         arena_hash_table(arena, NULL, NULL),
                         .result = ARENA_NEW(arena, UnrolledProgram, 1),
                         as_compiled,
                         arena_array(arena, sizeof(UnrolledLimit))};
    uint32_t *ports = ARENA_NEW(arena, uint32_t, entry->input_count + entry->output_count);
    add_values(&unroller, entry->input_count, 0, 0);
    const UnrolledMatrix *copy = unroll_row(arena, 1, EXACT_ONE, EXACT_ZERO);
    uint32_t *outputs = ports + entry->input_count;
    for (uint32_t i = 0; i < entry->input_count; i++)
        ports[i] = as_compiled ? add_sum(&unroller, copy, &i, UNROLLED_INPUT) : i;
    unroll_function(&unroller, entry, ports, outputs);
    for (uint32_t i = 0; i < entry->input_count; i++)
        ports[i] = i;
    for (uint32_t i = 0; as_compiled && i < entry->output_count; i++)
        outputs[i] = add_sum(&unroller, copy, outputs + i, UNROLLED_OUTPUT);

    uint32_t *values = ARENA_NEW(arena, uint32_t, form_count);
    for (size_t i = 0; i < form_count && has_room(&unroller); i++) {
        g_autofree uint32_t *operands = g_new(uint32_t, forms[i].count + 1);
        ir_gather(operands, ports, sizeof *ports, forms[i].indices, forms[i].count);
        values[i] =
            add_sum(&unroller, unroll_row(arena, forms[i].count, forms[i].weights, forms[i].bias),
                    operands, UNROLLED_AUXILIARY);
    }
    if (!has_room(&unroller))
        return NULL;
    unroller.result->input_count = entry->input_count;
    unroller.result->form_count = form_count;
    unroller.result->forms = values;
    unroller.result->limits = (const UnrolledLimit *)unroller.limits->data;
    unroller.result->limit_count = unroller.limits->len;
    sort_into_levels(&unroller);
    return unroller.result;
}
