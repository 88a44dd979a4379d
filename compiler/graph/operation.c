#include "graph/operation.h"

// The maps on either side of the activations.
typedef struct {
    AffineBuilder *before, *after;
    size_t input, neurons;
} Expansion;

// Adds weight * activation(sign * (input - kink)) to the open output.
static void add_hinge(Expansion *expansion, const fmpq *weight, const fmpq *sign,
                      const fmpq *kink) {
    g_auto(Rational) bias = RATIONAL_ZERO;
    if (kink)
        fmpq_submul(bias, sign, kink);
    affine_builder_add(expansion->before, expansion->input, sign);
    affine_builder_end_row(expansion->before, bias);
    affine_builder_add(expansion->after, expansion->neurons++, weight);
}

static void expand_leaky(Expansion *expansion, const fmpq *slope) {
    g_auto(Rational) weight = RATIONAL_ZERO;
    fmpq_neg(weight, slope);
    add_hinge(expansion, EXACT_ONE, EXACT_ONE, NULL);
    add_hinge(expansion, weight, EXACT_MINUS_ONE, NULL);
    affine_builder_end_row(expansion->after, NULL);
}

// low + relu(x - low) - relu(x - high), or high - relu(high - x).
static void expand_clamp(Expansion *expansion, const fmpq *low, const fmpq *high) {
    if (low)
        add_hinge(expansion, EXACT_ONE, EXACT_ONE, low);
    if (high)
        add_hinge(expansion, EXACT_MINUS_ONE, low ? EXACT_ONE : EXACT_MINUS_ONE, high);
    affine_builder_end_row(expansion->after, low ? low : high);
}

// max(a, b) = b + relu(a - b) and min(a, b) = b - relu(b - a).
static void expand_extremum(Expansion *expansion, bool largest) {
    const fmpq *sign = largest ? EXACT_ONE : EXACT_MINUS_ONE;
    affine_builder_add(expansion->before, expansion->input++, sign);
    add_hinge(expansion, sign, largest ? EXACT_MINUS_ONE : EXACT_ONE, NULL);
    expand_leaky(expansion, EXACT_ONE);
}

// a * b = ((a + b)^2 - (a - b)^2) / 4
static void expand_product(Expansion *expansion) {
    size_t first = expansion->input++;
    for (slong sign = 1; sign >= -1; sign -= 2) {
        affine_builder_add(expansion->before, first, EXACT_ONE);
        add_hinge(expansion, &(const fmpq){sign, 4}, &(const fmpq){sign, 1}, NULL);
    }
    affine_builder_end_row(expansion->after, NULL);
}

static void expand_comparison(Expansion *expansion) {
    affine_builder_add(expansion->before, expansion->input++, EXACT_ONE);
    add_hinge(expansion, EXACT_ONE, EXACT_MINUS_ONE, NULL);
    affine_builder_end_row(expansion->after, NULL);
}

static const Expression FIRST = {.kind = SCALAR_INPUT, .id = 0, .input = 0};
static const Expression SECOND = {.kind = SCALAR_INPUT, .id = 1, .input = 1};
static const Expression ZERO = {SCALAR_CONSTANT, 2, .value = EXACT_ZERO, .radius = EXACT_ZERO};
static const Expression ONE = {SCALAR_CONSTANT, 3, .value = EXACT_ONE, .radius = EXACT_ZERO};
#define NODE(op, number, ...)                                                                      \
    (&(const Expression){.kind = (op), .id = (number), .operand = {__VA_ARGS__}})

static const Activation PRODUCT = {.name = "product", NODE(SCALAR_MULTIPLY, 4, &FIRST, &SECOND)};
static const Activation ABOVE = {
    .name = "above",
    NODE(SCALAR_SELECT, 5, NODE(SCALAR_SUBTRACT, 4, &FIRST, &SECOND), &ONE, &ZERO)};
static const Activation GATE = {.name = "gate", NODE(SCALAR_SELECT, 4, &SECOND, &FIRST, &ZERO)};

const Activation *operation_formula(const Operation *operation) {
    static const Activation *const FORMULAS[] = {
        [OPERATION_PRODUCT] = &PRODUCT, [OPERATION_GATE] = &GATE, [OPERATION_ABOVE] = &ABOVE};
    return FORMULAS[operation->kind];
}

static bool is_product(const Operation *operation) {
    return operation->kind == OPERATION_PRODUCT || operation->kind == OPERATION_GATE;
}

static const Activation *activation_for(Graphs *graphs, const Operation *operation) {
    Activations *table = graphs_activations(graphs);
    if (is_product(operation))
        return activation_of_formula(table, "square", NODE(SCALAR_MULTIPLY, 4, &FIRST, &FIRST));
    if (operation->kind == OPERATION_ABOVE)
        return activation_of_formula(table, "step", NODE(SCALAR_SELECT, 4, &FIRST, &ONE, &ZERO));
    return ACTIVATION_RELU;
}

static size_t neuron_count(const Operation *operation) {
    if (operation_formula(operation))
        return is_product(operation) ? 2 : 1;
    if (operation->kind == OPERATION_CLAMP)
        return operation->low && operation->high ? 2 : 1;
    return operation_arity(operation) + 1;
}

static const fmpq *kept(Arena *arena, const fmpq *value) {
    return !value ? NULL : fmpq_is_one(value) ? EXACT_ONE : arena_copy_rationals(arena, value, 1);
}

const Graph *operation_layer(Graphs *graphs, const Operation *operations, size_t count) {
    Arena *arena = graphs_arena(graphs);
    size_t inputs = 0, neurons = 0;
    for (size_t i = 0; i < count; i++) {
        inputs += operation_arity(operations + i);
        neurons += neuron_count(operations + i);
    }
    Expansion expansion = {affine_builder_new(inputs), affine_builder_new(neurons), 0, 0};
    Operation *copies = ARENA_NEW(arena, Operation, count);
    for (size_t i = 0; i < count; i++, expansion.input++) {
        Operation operation = operations[i];
        copies[i] = (Operation){operation.kind, kept(arena, operation.low),
                                kept(arena, operation.high), kept(arena, operation.slope)};
        if (operation.kind == OPERATION_CLAMP)
            expand_clamp(&expansion, operation.low, operation.high);
        else if (operation.kind == OPERATION_LEAKY)
            expand_leaky(&expansion, operation.slope);
        else if (is_product(&operation))
            expand_product(&expansion);
        else if (operation.kind == OPERATION_ABOVE)
            expand_comparison(&expansion);
        else
            expand_extremum(&expansion, operation.kind == OPERATION_MAX);
    }
    const Graph *parts[] = {graph_affine(graphs, affine_builder_finish(expansion.before, arena)),
                            graph_activation(graphs, activation_for(graphs, operations), neurons),
                            graph_affine(graphs, affine_builder_finish(expansion.after, arena))};
    Label *label = ARENA_NEW(arena, Label, 1);
    *label = (Label){.operations = copies};
    return graph_label(graphs, graph_combine(graphs, GRAPH_COMPOSE, parts, G_N_ELEMENTS(parts)),
                       label);
}
