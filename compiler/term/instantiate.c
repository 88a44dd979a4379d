// Generators are unrolled by binding their index in a valuation, so no formula or term is rebuilt.
// A term's graph is kept, and used again until one of the term's variables is bound anew.
#include "term/instantiate.h"

#include "symbolic/algebra.h"
#include "symbolic/print.h"
#include "symbolic/support.h"
#include "symbolic/valuation.h"
#include "term/table.h"

// What the parts of a graph count for against the budget. A zero takes time, though no room.
enum { NODE_BYTES = 48, ROW_BYTES = 24, ENTRY_BYTES = 20, ZERO_BYTES = 4, FORMULA_BYTES = 40 };
enum { MAP_BYTES = 144, ROUNDED_REBATE = 46, BIAS_DIGITS_SHARE = 3 };

typedef struct {
    const Graph *graph;
    uint64_t time;
} Instance;

typedef struct {
    Terms *terms;
    Valuation *valuation;
    GHashTable *instances; // of terms with variables
    GHashTable *supports;  // TERM_TABLE -> GPtrArray of columns, or NULL for all
    uint64_t spent, budget;
    GError **error;
    uint64_t left_behind; // in formulas, which recur and so are kept out of forecasts
} Unrolling;

static const Graph *instantiate(Unrolling *unrolling, const Term *term);

static bool can_afford(Unrolling *unrolling, double bytes) {
    return (double)(unrolling->spent + unrolling->left_behind) + bytes <=
               (double)unrolling->budget ||
           FAIL(unrolling->error, ERROR_LIMIT,
                "the network's weights would take more than %" G_GUINT64_FORMAT " MB to build",
                unrolling->budget >> 20);
}

// The first step of a loop also pays for what all of them share, so it is left out of the forecast.
typedef struct {
    uint64_t count, spent_after_first;
} GeneratorLoop;

static bool can_go_on(Unrolling *unrolling, GeneratorLoop *loop, uint64_t done) {
    enum { STEPS_FOR_A_FORECAST = 64 };
    if (done == 1)
        loop->spent_after_first = unrolling->spent;
    double each = done < STEPS_FOR_A_FORECAST
                      ? ZERO_BYTES
                      : (double)(unrolling->spent - loop->spent_after_first) / (double)done;
    return can_afford(unrolling, each * (double)(loop->count - done));
}

static bool get_count(Unrolling *unrolling, const Formula *formula, const char *what,
                      uint64_t least, uint64_t most, uint64_t *count) {
    const fmpq *value = valuation_rational(unrolling->valuation, formula, unrolling->error);
    if (!value)
        return false;
    Algebra *algebra = unrolling->terms->algebra;
    if (!fmpz_is_one(fmpq_denref(value)) || fmpq_cmp_ui(value, least) < 0)
        return FAIL(unrolling->error, ERROR_INPUT, "%s must be a whole number from %d, not %s",
                    what, (int)least, formula_brief(algebra, formula_number(algebra, value)));
    if (fmpq_cmp_ui(value, most) > 0)
        return FAIL(unrolling->error, ERROR_LIMIT, "%s of %s is too large to build", what,
                    formula_brief(algebra, formula_number(algebra, value)));
    *count = fmpz_get_ui(fmpq_numref(value));
    return true;
}

static bool get_dimension(Unrolling *unrolling, const Formula *formula, uint64_t *dimension) {
    return get_count(unrolling, formula, "a dimension", 1, GRAPH_MAX_DIMENSION, dimension);
}

// What an integer keeps on the heap: GMP's header and its limbs.
static size_t heap_bytes(const fmpz *value) {
    return COEFF_IS_MPZ(*value) ? sizeof(mpz_t) + fmpz_size(value) * sizeof(ulong) : 0;
}

// An irrational entry's digits, and the formulas that it leaves behind, count for a part of their
// size, since later stages keep fewer copies of them than of a short entry. So do the digits
// of an exact bias, of which one in `share` counts.
static const fmpq *get_entry(Unrolling *unrolling, const Formula *formula, size_t share) {
    const Algebra *algebra = unrolling->terms->algebra;
    uint32_t formulas_before = algebra->next_id;
    const fmpq *value = valuation_rational(unrolling->valuation, formula, unrolling->error);
    if (!value)
        return NULL;
    size_t digits = heap_bytes(fmpq_numref(value)) + heap_bytes(fmpq_denref(value));
    if (digits > 0 && !valuation_exact(unrolling->valuation, formula))
        digits -= MIN(digits, ROUNDED_REBATE);
    else
        digits /= share;
    unrolling->spent += (fmpq_is_zero(value) ? ZERO_BYTES : ENTRY_BYTES) + digits;
    unrolling->left_behind += (uint64_t)(algebra->next_id - formulas_before) * FORMULA_BYTES;
    return value;
}

static bool add_weight(Unrolling *unrolling, AffineBuilder *builder, size_t column,
                       const Formula *formula) {
    const fmpq *weight = get_entry(unrolling, formula, 1);
    if (weight && !fmpq_is_zero(weight))
        affine_builder_add(builder, column, weight);
    return weight != NULL;
}

static bool end_row(Unrolling *unrolling, AffineBuilder *builder, const Formula *formula) {
    const fmpq *bias = get_entry(unrolling, formula, BIAS_DIGITS_SHARE);
    if (bias)
        affine_builder_end_row(builder, bias);
    // The row has room for its bias.
    unrolling->spent += ROW_BYTES - (bias && !fmpq_is_zero(bias) ? sizeof *bias : 0);
    return bias != NULL;
}

// A map that is known already has only taken time. A new one often differs from the term's last
// only in its biases.
static const Graph *finish_map(Unrolling *unrolling, const Term *term, AffineBuilder *builder,
                               uint64_t spent_before) {
    Graphs *graphs = unrolling->terms->graphs;
    Affine map = affine_builder_peek(builder);
    const Graph *known = graph_find_affine(graphs, &map);
    if (known) {
        unrolling->spent -=
            (unrolling->spent - spent_before) / ENTRY_BYTES * (ENTRY_BYTES - ZERO_BYTES);
        affine_builder_free(builder);
        return known;
    }
    unrolling->spent += MAP_BYTES;
    const Instance *last = g_hash_table_lookup(unrolling->instances, term);
    return graph_affine(graphs, affine_builder_finish_like(builder, graphs_arena(graphs),
                                                           last ? last->graph->affine : NULL));
}

static const Graph *instantiate_matrix(Unrolling *unrolling, const Term *term) {
    size_t rows = fmpz_get_ui(fmpq_numref(term->outputs->number));
    size_t columns = fmpz_get_ui(fmpq_numref(term->inputs->number));
    uint64_t spent_before = unrolling->spent;
    g_autoptr(AffineBuilder) builder = affine_builder_new(columns);
    for (size_t row = 0; row < rows; row++) {
        for (size_t column = 0; column < columns; column++)
            if (!add_weight(unrolling, builder, column, term->formulas[row * columns + column]))
                return NULL;
        if (!end_row(unrolling, builder, term->formulas[rows * columns + row]))
            return NULL;
    }
    return finish_map(unrolling, term, g_steal_pointer(&builder), spent_before);
}

static const GPtrArray *support_of(Unrolling *unrolling, const Term *table) {

    gpointer columns = NULL;
    if (!g_hash_table_lookup_extended(unrolling->supports, table, NULL, &columns)) {
        columns = (gpointer)formula_support(unrolling->terms->algebra, table->formulas[2],
                                            table->formulas[1]);
        g_hash_table_insert(unrolling->supports, (gpointer)table, columns);
    }
    return columns;
}

// Lists the columns, from 1, in which the current row may have weights. False if it may anywhere.
static bool list_columns(Unrolling *unrolling, const GPtrArray *support, uint64_t columns,
                         GArray *listed) {
    g_array_set_size(listed, 0);
    for (guint i = 0; support && i < support->len; i++) {
        const fmpq *value = valuation_exact(unrolling->valuation, support->pdata[i]);
        if (!value)
            return false;
        if (!fmpz_is_one(fmpq_denref(value)) || fmpq_sgn(value) <= 0 ||
            fmpq_cmp_ui(value, columns) > 0)
            continue;
        uint64_t column = fmpz_get_ui(fmpq_numref(value));
        guint seen = 0;
        while (seen < listed->len && g_array_index(listed, uint64_t, seen) != column)
            seen++;
        if (seen == listed->len)
            g_array_append_val(listed, column);
    }
    return support != NULL;
}

static void bind_position(Unrolling *unrolling, const Formula *variable, uint64_t position) {
    valuation_bind(unrolling->valuation, variable, &(fmpq){(fmpz)position, 1});
}

static const Graph *instantiate_table(Unrolling *unrolling, const Term *term) {
    uint64_t columns = 0;
    GeneratorLoop rows = {0};
    if (!get_dimension(unrolling, term->outputs, &rows.count) ||
        !get_dimension(unrolling, term->inputs, &columns))
        return NULL;
    const GPtrArray *support = support_of(unrolling, term);
    double least_row = ROW_BYTES + (support ? ENTRY_BYTES : ZERO_BYTES * (double)columns);
    if (!can_afford(unrolling, least_row * (double)rows.count))
        return NULL;
    uint64_t spent_before = unrolling->spent;
    g_autoptr(AffineBuilder) builder = affine_builder_new(columns);
    g_autoptr(GArray) listed = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (uint64_t row = 0; row < rows.count; row++) {
        bind_position(unrolling, term->formulas[0], row + 1);
        bool sparse = list_columns(unrolling, support, columns, listed);
        for (uint64_t i = 0; i < (sparse ? listed->len : columns); i++) {
            uint64_t column = sparse ? g_array_index(listed, uint64_t, i) : i + 1;
            bind_position(unrolling, term->formulas[1], column);
            if (!add_weight(unrolling, builder, column - 1, term->formulas[2]) ||
                !can_afford(unrolling, 0))
                return NULL;
        }
        if (!end_row(unrolling, builder, term->formulas[3]) ||
            !can_go_on(unrolling, &rows, row + 1))
            return NULL;
    }
    return finish_map(unrolling, term, g_steal_pointer(&builder), spent_before);
}

static const Graph *instantiate_eye(Unrolling *unrolling, const Formula *dimension) {
    uint64_t count = 0;
    if (!get_dimension(unrolling, dimension, &count) ||
        !can_afford(unrolling, (double)count * (ROW_BYTES + ENTRY_BYTES)))
        return NULL;
    unrolling->spent += count * (ROW_BYTES + ENTRY_BYTES);
    Graphs *graphs = unrolling->terms->graphs;
    return graph_affine(graphs, affine_identity(graphs_arena(graphs), count));
}

static bool check_shape(Unrolling *unrolling, bool fits, double dimension, double depth) {
    if (!fits)
        return FAIL(unrolling->error, ERROR_INPUT,
                    "the dimensions or depths of a network's parts don't agree");
    if (dimension > (double)GRAPH_MAX_DIMENSION || depth > (double)GRAPH_MAX_DEPTH)
        return FAIL(unrolling->error, ERROR_LIMIT, "the network is too %s to build",
                    depth > (double)GRAPH_MAX_DEPTH ? "deep" : "wide");
    return true;
}

// `list` has the operands as written.
static const Graph *join(Unrolling *unrolling, GraphKind operation, GPtrArray *list) {
    const Graph **parts = (const Graph **)list->pdata;
    bool chained = operation == GRAPH_COMPOSE, fits = true;
    for (size_t i = 0, j = list->len - 1; chained && i < j; i++, j--) {
        const Graph *outer = parts[i];
        parts[i] = parts[j];
        parts[j] = outer;
    }
    double inputs = 0, outputs = 0, depth = 0;
    for (size_t i = 0; i < list->len; i++) {
        const Graph *part = parts[i], *before = parts[i ? i - 1 : 0];
        fits &= chained ? i == 0 || part->inputs == before->outputs
                        : part->depth == before->depth &&
                              (operation == GRAPH_PARALLEL || part->inputs == before->inputs) &&
                              (operation != GRAPH_SUM || part->outputs == before->outputs);
        inputs += operation == GRAPH_PARALLEL ? (double)part->inputs : 0;
        outputs += chained || operation == GRAPH_SUM ? 0 : (double)part->outputs;
        depth += chained ? (double)part->depth : 0;
    }
    if (!check_shape(unrolling, fits, MAX(inputs, outputs), depth))
        return NULL;
    return graph_combine(unrolling->terms->graphs, operation, parts, list->len);
}

static bool add_part(Unrolling *unrolling, GPtrArray *parts, const Term *term) {
    const Graph *part = instantiate(unrolling, term);
    g_ptr_array_add(parts, (gpointer)part);
    unrolling->spent += sizeof part;
    return part != NULL;
}

static const Graph *instantiate_combination(Unrolling *unrolling, const Term *term) {
    g_autoptr(GPtrArray) parts = g_ptr_array_sized_new(term->part_count);
    for (size_t i = 0; i < term->part_count; i++)
        if (!add_part(unrolling, parts, term->parts[i]))
            return NULL;
    return join(unrolling, term->operation, parts);
}

static const Graph *multiply(Unrolling *unrolling, bool chained, const Term *term, uint64_t count) {
    const Graph *part = instantiate(unrolling, term);
    if (!part)
        return NULL;
    double across = chained ? 1 : (double)count, along = chained ? (double)count : 1;
    if (!check_shape(unrolling, !chained || count == 1 || part->inputs == part->outputs,
                     across * (double)MAX(part->inputs, part->outputs),
                     along * (double)(part->depth - 1)))
        return NULL;
    return (chained ? graph_repeat : graph_copies)(unrolling->terms->graphs, part, count);
}

static const Graph *instantiate_generator(Unrolling *unrolling, const Term *term) {
    IndexRange range = {term->formulas[0], term->formulas[1], term->formulas[2]};
    const Term *body = term->parts[0];
    bool chained = term->operation == GRAPH_COMPOSE;
    GeneratorLoop loop = {0};
    if (!get_count(unrolling, range_count(unrolling->terms->algebra, range), "a number of operands",
                   !chained, GRAPH_MAX_DEPTH, &loop.count))
        return NULL;
    if (loop.count == 0)
        return instantiate_eye(unrolling, term->outputs);
    if (!variables_contain(body->variables, range.index) &&
        (chained || term->operation == GRAPH_PARALLEL))
        return multiply(unrolling, chained, body, loop.count);
    const fmpq *low = valuation_rational(unrolling->valuation, range.low, unrolling->error);
    if (!low)
        return NULL;
    g_auto(Rational) index = RATIONAL_ZERO;
    fmpq_set(index, low);
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    for (uint64_t done = 0; done < loop.count; done++) {
        valuation_bind(unrolling->valuation, range.index, index);
        if (!can_go_on(unrolling, &loop, done) || !add_part(unrolling, parts, body))
            return NULL;
        fmpq_add_si(index, index, 1);
    }
    return join(unrolling, term->operation, parts);
}

static const Graph *instantiate_label(Unrolling *unrolling, const Term *term, const Graph *part) {
    g_autofree const Formula **values = g_new(const Formula *, term->formula_count);
    for (size_t i = 0; i < term->formula_count; i++)
        values[i] = valuation_close(unrolling->valuation, term->formulas[i]);
    const Label *label = term->label->make(term->label->data, values, unrolling->error);
    return label ? graph_label(unrolling->terms->graphs, part, label) : NULL;
}

static const Graph *instantiate_wrapper(Unrolling *unrolling, const Term *term) {
    Graphs *graphs = unrolling->terms->graphs;
    const Graph *part = instantiate(unrolling, term->parts[0]);
    if (!part)
        return NULL;
    if (term->kind == TERM_LABEL)
        return instantiate_label(unrolling, term, part);
    if (term->kind == TERM_DAMP)
        return graph_damp(graphs, part);
    const fmpq *factor = get_entry(unrolling, term->formulas[0], 1);
    return factor ? graph_scale(graphs, factor, part) : NULL;
}

static const Graph *instantiate_anew(Unrolling *unrolling, const Term *term) {
    uint64_t count = 0;
    bool truth = false, chained = term->kind == TERM_REPEAT;
    switch (term->kind) {
    case TERM_MATRIX:
        return instantiate_matrix(unrolling, term);
    case TERM_TABLE:
        return instantiate_table(unrolling, term);
    case TERM_EYE:
        return instantiate_eye(unrolling, term->inputs);
    case TERM_ACTIVATION:
        return get_dimension(unrolling, term->inputs, &count)
                   ? graph_activation(unrolling->terms->graphs, term->activation, count)
                   : NULL;
    case TERM_COMBINE:
        return instantiate_combination(unrolling, term);
    case TERM_GENERATE:
        return instantiate_generator(unrolling, term);
    case TERM_REPEAT:
    case TERM_COPIES:
        if (!get_count(unrolling, term->formulas[0], "a count", !chained, GRAPH_MAX_DEPTH, &count))
            return NULL;
        return count ? multiply(unrolling, chained, term->parts[0], count)
                     : instantiate_eye(unrolling, term->inputs);
    case TERM_IF:
        return valuation_truth(unrolling->valuation, term->formulas[0], &truth, unrolling->error)
                   ? instantiate(unrolling, term->parts[!truth])
                   : NULL;
    case TERM_GRAPH:
        return term->graph;
    case TERM_OPAQUE:
        g_set_error(unrolling->error, NNC_ERROR, ERROR_INPUT, "the network %s has no value yet",
                    formula_brief(unrolling->terms->algebra, term->formulas[0]));
        return NULL;
    default:
        return instantiate_wrapper(unrolling, term);
    }
}

static const Graph *instantiate(Unrolling *unrolling, const Term *term) {
    bool closed = term->variables->count == 0;
    const Graph *graph = closed ? g_hash_table_lookup(unrolling->terms->instances, term) : NULL;
    Instance *last = closed ? NULL : g_hash_table_lookup(unrolling->instances, term);
    if (last && last->time >= valuation_last_change(unrolling->valuation, term->variables))
        graph = last->graph;
    if (graph)
        return graph;
    unrolling->spent += NODE_BYTES;
    graph = can_afford(unrolling, 0) ? instantiate_anew(unrolling, term) : NULL;
    if (graph && closed)
        g_hash_table_insert(unrolling->terms->instances, (gpointer)term, (gpointer)graph);
    if (graph && !closed) {
        if (!last) {
            last = g_new(Instance, 1);
            g_hash_table_insert(unrolling->instances, (gpointer)term, last);
        }
        *last = (Instance){graph, valuation_clock(unrolling->valuation)};
    }
    return graph;
}

const Graph *term_instantiate_within(Terms *terms, const Term *term, uint64_t max_bytes,
                                     GError **error) {
    const Formula *too_high = term_check_height(terms, term);
    if (too_high) {
        g_set_error_literal(error, NNC_ERROR, ERROR_LIMIT, too_high->name);
        return NULL;
    }
    g_autoptr(Valuation) valuation = valuation_new(terms->algebra);
    g_autoptr(GHashTable) instances = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) supports = g_hash_table_new(NULL, NULL);
    Unrolling unrolling = {terms, valuation, instances, supports, 0, max_bytes, error, 0};
    return instantiate(&unrolling, term);
}

const Graph *term_instantiate(Terms *terms, const Term *term, GError **error) {
    return term_instantiate_within(terms, term, INSTANCE_MAX_BYTES, error);
}
