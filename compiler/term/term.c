// Each operator's dimensions and depth, and what it asks of its operands.
#include <string.h>

#include "term/ends.h"
#include "term/table.h"

static guint node_hash(gconstpointer node) {
    return ((const Term *)node)->hash;
}

static bool same_pointers(const void *a, const void *b, size_t count) {
    return count == 0 || memcmp(a, b, count * sizeof(void *)) == 0;
}

static bool payloads_equal(const Term *a, const Term *b) {
    switch (a->kind) {
    case TERM_COMBINE:
    case TERM_GENERATE:
        return a->operation == b->operation;
    case TERM_ACTIVATION:
        return a->activation == b->activation;
    case TERM_GRAPH:
        return a->graph == b->graph;
    case TERM_LABEL:
        return a->label == b->label;
    default:
        return true;
    }
}

static gboolean nodes_equal(gconstpointer left, gconstpointer right) {
    const Term *a = left, *b = right;
    return a->kind == b->kind && a->inputs == b->inputs && a->outputs == b->outputs &&
           a->depth == b->depth && a->part_count == b->part_count &&
           a->formula_count == b->formula_count && payloads_equal(a, b) &&
           same_pointers(a->parts, b->parts, a->part_count) &&
           same_pointers(a->formulas, b->formulas, a->formula_count);
}

static guint label_hash(gconstpointer label) {
    return g_direct_hash(((const LazyLabel *)label)->data);
}

static gboolean labels_equal(gconstpointer left, gconstpointer right) {
    const LazyLabel *a = left, *b = right;
    return a->make == b->make && a->data == b->data;
}

Terms *terms_new(Algebra *algebra, Graphs *graphs) {
    Arena *arena = algebra_arena(algebra);
    Terms *terms = ARENA_NEW(arena, Terms, 1);
    *terms = (Terms){.algebra = algebra,
                     .graphs = graphs,
                     .nodes = arena_hash_table(arena, node_hash, nodes_equal),
                     .labels = arena_hash_table(arena, label_hash, labels_equal),
                     .unknowns = arena_hash_table(arena, NULL, NULL),
                     .profiles = arena_hash_table(arena, NULL, NULL),
                     .size_bounds = arena_hash_table(arena, NULL, NULL),
                     .sparsities = arena_hash_table(arena, NULL, NULL),
                     .outlines = arena_hash_table(arena, NULL, NULL),
                     .parameters = arena_hash_table(arena, NULL, NULL),
                     .readings = arena_hash_table(arena, NULL, NULL),
                     .magnitudes = arena_hash_table(arena, NULL, NULL),
                     .instances = arena_hash_table(arena, NULL, NULL),
                     .layers = arena_hash_table(arena, NULL, NULL)};
    return terms;
}

Algebra *terms_algebra(Terms *terms) {
    return terms->algebra;
}

static void note_formula(Algebra *algebra, Term *node, const Formula *formula, bool shapes) {
    node->variables = variables_union(algebra, node->variables, formula->variables);
    if (shapes)
        node->shape_variables = variables_union(algebra, node->shape_variables, formula->variables);
    node->opaque |= formula->opaque;
    node->random |= formula->random;
}

// Works out the fields that follow from a node's parts and formulas.
static void summarize(Algebra *algebra, Term *node) {
    node->variables = node->shape_variables = variables_none(algebra);
    for (size_t i = 0; i < node->part_count; i++) {
        const Term *part = node->parts[i];
        node->variables = variables_union(algebra, node->variables, part->variables);
        node->shape_variables =
            variables_union(algebra, node->shape_variables, part->shape_variables);
        node->height = MAX(node->height, part->height + 1);
        node->smooth |= part->smooth;
        node->opaque |= part->opaque;
        node->random |= part->random;
    }
    bool only_weights = node->kind == TERM_MATRIX || node->kind == TERM_TABLE ||
                        node->kind == TERM_SCALE || node->kind == TERM_LABEL ||
                        node->kind == TERM_ACTIVATION;
    for (size_t i = 0; i < node->formula_count; i++)
        note_formula(algebra, node, node->formulas[i], !only_weights);
    size_t indices = node->kind == TERM_TABLE ? 2 : node->kind == TERM_GENERATE ? 1 : 0;
    for (size_t i = 0; i < indices; i++) {
        node->variables = variables_without(algebra, node->variables, node->formulas[i]);
        node->shape_variables =
            variables_without(algebra, node->shape_variables, node->formulas[i]);
    }
    const Formula *ends[] = {node->inputs, node->outputs, node->depth};
    for (size_t i = 0; node->part_count == 0 && i < G_N_ELEMENTS(ends); i++)
        note_formula(algebra, node, ends[i], true);
}

static const Term *intern(Terms *terms, Term node) {
    node.hash = hash_combine(hash_combine(node.kind, node.inputs->hash), node.outputs->hash);
    for (size_t i = 0; i < node.part_count; i++)
        node.hash = hash_combine(node.hash, node.parts[i]->id);
    for (size_t i = 0; i < node.formula_count; i++)
        node.hash = hash_combine(node.hash, node.formulas[i]->hash);
    const Term *known = g_hash_table_lookup(terms->nodes, &node);
    if (known)
        return known;
    Arena *arena = algebra_arena(terms->algebra);
    node.id = g_hash_table_size(terms->nodes);
    node.parts = arena_copy(arena, node.parts, node.part_count, sizeof *node.parts);
    node.formulas = arena_copy(arena, node.formulas, node.formula_count, sizeof *node.formulas);
    Term *fresh = arena_copy(arena, &node, 1, sizeof node);
    summarize(terms->algebra, fresh);
    g_hash_table_add(terms->nodes, fresh);
    return fresh;
}

static void oblige(Terms *terms, GArray *obligations, Obligation obligation) {
    if (!obligations)
        return;
    if (!obligation.condition)
        obligation.condition =
            obligation.kind == OBLIGATION_AT_LEAST
                ? formula_at_most(terms->algebra, obligation.right, obligation.left)
                : formula_equal(terms->algebra, obligation.left, obligation.right);
    if (obligation.condition->kind != FORMULA_TRUE)
        g_array_append_val(obligations, obligation);
}

static void oblige_at_least(Terms *terms, GArray *obligations, const Formula *value, slong least) {
    oblige(terms, obligations,
           (Obligation){.kind = OBLIGATION_AT_LEAST,
                        .left = value,
                        .right = formula_integer(terms->algebra, least)});
}

static Term leaf(Terms *terms, TermKind kind, const Formula *inputs, const Formula *outputs,
                 slong depth) {
    return (Term){.kind = kind,
                  .inputs = inputs,
                  .outputs = outputs,
                  .depth = formula_integer(terms->algebra, depth)};
}

// A node over one part, with that part's shape.
static Term wrapper(TermKind kind, const Term *const *part, const Formula *const *formulas,
                    size_t formula_count) {
    return (Term){.kind = kind,
                  .inputs = (*part)->inputs,
                  .outputs = (*part)->outputs,
                  .depth = (*part)->depth,
                  .part_count = 1,
                  .parts = part,
                  .formula_count = formula_count,
                  .formulas = formulas};
}

const Term *term_matrix(Terms *terms, size_t rows, size_t columns, const Formula *const *weights,
                        const Formula *const *bias) {
    Algebra *algebra = terms->algebra;
    Term node = leaf(terms, TERM_MATRIX, formula_integer(algebra, (slong)columns),
                     formula_integer(algebra, (slong)rows), 1);
    node.formula_count = rows * (columns + 1);
    g_autofree const Formula **entries = g_new(const Formula *, node.formula_count);
    for (size_t i = 0; i < rows * columns; i++)
        entries[i] = weights[i];
    for (size_t i = 0; i < rows; i++)
        entries[rows * columns + i] = bias ? bias[i] : formula_integer(algebra, 0);
    node.formulas = entries;
    return intern(terms, node);
}

const Term *term_table(Terms *terms, const Formula *rows, const Formula *columns,
                       const Formula *row, const Formula *column, const Formula *weight,
                       const Formula *bias, GArray *obligations) {
    oblige_at_least(terms, obligations, rows, 1);
    oblige_at_least(terms, obligations, columns, 1);
    const Formula *formulas[] = {row, column, weight,
                                 bias ? bias : formula_integer(terms->algebra, 0)};
    Term node = leaf(terms, TERM_TABLE, columns, rows, 1);
    node.formulas = formulas;
    node.formula_count = G_N_ELEMENTS(formulas);
    return intern(terms, node);
}

const Term *term_eye(Terms *terms, const Formula *dimension, GArray *obligations) {
    oblige_at_least(terms, obligations, dimension, 1);
    return intern(terms, leaf(terms, TERM_EYE, dimension, dimension, 1));
}

const Term *term_activation(Terms *terms, const Activation *activation, const Formula *dimension,
                            GArray *obligations) {
    oblige_at_least(terms, obligations, dimension, 1);
    Term node = leaf(terms, TERM_ACTIVATION, dimension, dimension, 2);
    node.activation = activation;
    node.smooth = activation != ACTIVATION_RELU;
    return intern(terms, node);
}

const Term *term_open_activation(Terms *terms, const Formula *parameter, const Formula *dimension,
                                 GArray *obligations) {
    oblige_at_least(terms, obligations, dimension, 1);
    Term node = leaf(terms, TERM_ACTIVATION, dimension, dimension, 2);
    node.smooth = node.opaque = true;
    node.formulas = &parameter;
    node.formula_count = 1;
    return intern(terms, node);
}

// What an operator does with one of inputs, outputs and depth.
typedef enum { RULE_SHARED, RULE_ADDED } OperatorRule;
enum { END_COUNT = 3 };

static const ObligationKind SHARING[END_COUNT] = {OBLIGATION_SAME_INPUTS, OBLIGATION_SAME_OUTPUTS,
                                                  OBLIGATION_SAME_DEPTH};
static const OperatorRule SIDE_BY_SIDE[][END_COUNT] = {
    [GRAPH_PARALLEL] = {RULE_ADDED, RULE_ADDED, RULE_SHARED},
    [GRAPH_MERGE] = {RULE_SHARED, RULE_ADDED, RULE_SHARED},
    [GRAPH_SUM] = {RULE_SHARED, RULE_SHARED, RULE_SHARED},
};

static const Formula *end_of(const Term *term, size_t end) {
    return end == 0 ? term->inputs : end == 1 ? term->outputs : term->depth;
}

static void set_ends(Term *node, const Formula *const *ends) {
    node->inputs = ends[0];
    node->outputs = ends[1];
    node->depth = ends[2];
}

static const Formula *total_of(Algebra *algebra, const Term *const *parts, size_t count,
                               size_t end) {
    g_autoptr(GPtrArray) values = g_ptr_array_sized_new(count);
    for (size_t i = 0; i < count; i++)
        formulas_add(values, end_of(parts[i], end));
    return formula_apply_list(algebra, FORMULA_ADD, values);
}

const Term *term_combine(Terms *terms, GraphKind operation, const Term *const *parts, size_t count,
                         GArray *obligations) {
    if (count == 1)
        return parts[0];
    Algebra *algebra = terms->algebra;
    Term node = wrapper(TERM_COMBINE, parts, NULL, 0);
    node.part_count = count;
    node.operation = operation;
    if (operation == GRAPH_COMPOSE) {
        for (size_t i = 1; i < count; i++)
            oblige(terms, obligations,
                   (Obligation){
                       OBLIGATION_FITS, NULL, parts[i - 1]->inputs, parts[i]->outputs, i, {0}});
        node.inputs = parts[count - 1]->inputs;
        node.depth = formula_offset(algebra, total_of(algebra, parts, count, 2), 1 - (slong)count);
        return intern(terms, node);
    }
    const Formula *ends[END_COUNT];
    for (size_t end = 0; end < END_COUNT; end++) {
        bool shared = SIDE_BY_SIDE[operation][end] == RULE_SHARED;
        ends[end] = shared ? end_of(parts[0], end) : total_of(algebra, parts, count, end);
        for (size_t i = 1; shared && i < count; i++)
            oblige(terms, obligations,
                   (Obligation){SHARING[end], NULL, ends[end], end_of(parts[i], end), i, {0}});
    }
    set_ends(&node, ends);
    return intern(terms, node);
}

static void shape_chain(Terms *terms, Term *node, IndexRange range, GArray *obligations) {
    Algebra *algebra = terms->algebra;
    const Term *body = node->parts[0];
    IndexRange later = {range.index, formula_offset(algebra, range.low, 1), range.high};
    const Formula *next_inputs = formula_replace(algebra, body->inputs, range.index,
                                                 formula_offset(algebra, range.index, -1));
    oblige(terms, obligations,
           (Obligation){OBLIGATION_FITS, NULL, next_inputs, body->outputs, 1, later});
    node->outputs = formula_replace(algebra, body->outputs, range.index, range.low);
    node->inputs =
        formula_if(algebra, formula_at_most(algebra, range.low, range.high),
                   formula_replace(algebra, body->inputs, range.index, range.high), node->outputs);
    const Formula *hidden = formula_offset(algebra, body->depth, -1);
    node->depth =
        formula_offset(algebra, formula_over(algebra, FORMULA_SUM_OVER, range, hidden), 1);
}

const Term *term_generate(Terms *terms, GraphKind operation, IndexRange range, const Term *body,
                          GArray *obligations) {
    Algebra *algebra = terms->algebra;
    const Formula *formulas[] = {range.index, range.low, range.high};
    Term node = wrapper(TERM_GENERATE, &body, formulas, G_N_ELEMENTS(formulas));
    node.operation = operation;
    if (operation == GRAPH_COMPOSE) {
        shape_chain(terms, &node, range, obligations);
        return intern(terms, node);
    }
    oblige_at_least(terms, obligations,
                    formula_offset(algebra, formula_subtract(algebra, range.high, range.low), 1),
                    1);
    const Formula *ends[END_COUNT];
    for (size_t end = 0; end < END_COUNT; end++) {
        const Formula *each = end_of(body, end);
        bool shared = SIDE_BY_SIDE[operation][end] == RULE_SHARED;
        ends[end] = shared ? formula_replace(algebra, each, range.index, range.low)
                           : formula_over(algebra, FORMULA_SUM_OVER, range, each);
        if (shared)
            oblige(terms, obligations, (Obligation){SHARING[end], NULL, ends[end], each, 1, range});
    }
    set_ends(&node, ends);
    return intern(terms, node);
}

const Term *term_scale(Terms *terms, const Formula *factor, const Term *part) {
    return intern(terms, wrapper(TERM_SCALE, &part, &factor, 1));
}

const Term *term_repeat(Terms *terms, const Term *part, const Formula *count, GArray *obligations) {
    Algebra *algebra = terms->algebra;
    oblige(terms, obligations,
           (Obligation){.kind = OBLIGATION_SQUARE, .left = part->inputs, .right = part->outputs});
    oblige_at_least(terms, obligations, count, 0);
    Term node = wrapper(TERM_REPEAT, &part, &count, 1);
    const Formula *hidden = formula_offset(algebra, part->depth, -1);
    node.depth = formula_offset(algebra, formula_multiply(algebra, count, hidden), 1);
    return intern(terms, node);
}

const Term *term_copies(Terms *terms, const Term *part, const Formula *count, GArray *obligations) {
    oblige_at_least(terms, obligations, count, 1);
    Term node = wrapper(TERM_COPIES, &part, &count, 1);
    node.inputs = formula_multiply(terms->algebra, count, part->inputs);
    node.outputs = formula_multiply(terms->algebra, count, part->outputs);
    return intern(terms, node);
}

const Term *term_damp(Terms *terms, const Term *part, GArray *obligations) {
    oblige(terms, obligations,
           (Obligation){.kind = OBLIGATION_RELU,
                        .condition = formula_bool(terms->algebra, !part->smooth)});
    return intern(terms, wrapper(TERM_DAMP, &part, NULL, 0));
}

const Term *term_if(Terms *terms, const Formula *condition, const Term *then,
                    const Term *otherwise) {
    if (condition->kind == FORMULA_TRUE || then == otherwise)
        return then;
    if (condition->kind == FORMULA_FALSE)
        return otherwise;
    const Term *parts[] = {then, otherwise};
    Term node = wrapper(TERM_IF, parts, &condition, 1);
    node.part_count = 2;
    const Formula *ends[END_COUNT];
    for (size_t end = 0; end < END_COUNT; end++)
        ends[end] =
            formula_if(terms->algebra, condition, end_of(then, end), end_of(otherwise, end));
    set_ends(&node, ends);
    return intern(terms, node);
}

const Term *term_opaque(Terms *terms, const Formula *object, const Formula *inputs,
                        const Formula *outputs, const Formula *depth) {
    const Term *term = intern(
        terms, (Term){.kind = TERM_OPAQUE,
                      .inputs = inputs ? inputs : object_measure(terms, object, MEASURE_INPUTS),
                      .outputs = outputs ? outputs : object_measure(terms, object, MEASURE_OUTPUTS),
                      .depth = depth ? depth : object_measure(terms, object, MEASURE_DEPTH),
                      .formula_count = 1,
                      .formulas = &object});
    gpointer known = NULL;
    // A name that is given two shapes has no facts.
    if (object->kind == FORMULA_VARIABLE) {
        bool other =
            g_hash_table_lookup_extended(terms->parameters, object, NULL, &known) && known != term;
        g_hash_table_insert(terms->parameters, (gpointer)object, other ? NULL : (gpointer)term);
    }
    return term;
}

const Term *term_with_ends(Terms *terms, const Term *network, const Bracket *traits) {
    const Formula *formulas[1 + 2 * END_TRAITS] = {network->formulas[0]};
    const Formula *nothing = formula_bool(terms->algebra, false);
    for (size_t i = 0; i < END_TRAITS; i++) {
        formulas[1 + 2 * i] = traits[i].high ? traits[i].low : nothing;
        formulas[2 + 2 * i] = traits[i].high ? traits[i].high : nothing;
    }
    return intern(terms, (Term){.kind = TERM_OPAQUE,
                                .inputs = network->inputs,
                                .outputs = network->outputs,
                                .depth = network->depth,
                                .formula_count = G_N_ELEMENTS(formulas),
                                .formulas = formulas});
}

Bracket end_given(const Term *network, int trait, Bracket otherwise) {
    size_t place = 1 + 2 * (size_t)trait;
    return place < network->formula_count && network->formulas[place]->kind != FORMULA_FALSE
               ? (Bracket){network->formulas[place], network->formulas[place + 1]}
               : otherwise;
}

const Term *term_graph(Terms *terms, const Graph *graph) {
    Term node = leaf(terms, TERM_GRAPH, formula_integer(terms->algebra, (slong)graph->inputs),
                     formula_integer(terms->algebra, (slong)graph->outputs), (slong)graph->depth);
    node.graph = graph;
    node.smooth = graph->smooth;
    return intern(terms, node);
}

const Term *term_label(Terms *terms, const Term *part, LabelMaker *make, void *data,
                       const Formula *const *formulas, size_t count) {
    Term node = wrapper(TERM_LABEL, &part, formulas, count);
    LazyLabel label = {make, data};
    node.label = g_hash_table_lookup(terms->labels, &label);
    if (!node.label) {
        node.label = arena_copy(algebra_arena(terms->algebra), &label, 1, sizeof label);
        g_hash_table_add(terms->labels, (gpointer)node.label);
    }
    return intern(terms, node);
}

GraphKind term_operation(const Term *term) {
    return term->kind == TERM_REPEAT   ? GRAPH_COMPOSE
           : term->kind == TERM_COPIES ? GRAPH_PARALLEL
                                       : term->operation;
}

IndexRange term_range(Terms *terms, const Term *term) {
    if (term->kind == TERM_GENERATE)
        return (IndexRange){term->formulas[0], term->formulas[1], term->formulas[2]};
    return (IndexRange){formula_variable(terms->algebra, "i", SORT_INT),
                        formula_integer(terms->algebra, 1), term->formulas[0]};
}
