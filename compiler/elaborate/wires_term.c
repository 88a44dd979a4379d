// The values of each kind of term. A ReLU is (v + |v|) / 2, so relu(v) - relu(-v) is v in normal
// form, and the identity networks need no rule of their own.
#include "elaborate/wires.h"

#include "elaborate/describe.h"
#include "symbolic/prove.h"

enum { MOST_UNROLLED = 64, MOST_GROUPED = 4 };

static bool is_small(const Formula *count, slong *value) {
    return formula_get_integer(count, value) && *value <= MOST_UNROLLED;
}

// A condition that the assumptions don't settle fails the run, which may be made again for each
// side.
static bool decide(WireRun *run, const Formula *condition, bool *truth) {
    *truth = wires_prove(run, condition);
    if (*truth || wires_prove(run, formula_not(run->ev->algebra, condition)))
        return true;
    run->doubt = run->doubt || wires_vary(run, condition) ? run->doubt : condition;
    wires_fail(run, "the network depends on whether %s", number_text(run->ev, condition));
    return false;
}

static const Formula *shifted_value(WireRun *run, Wires *wires, const Formula *position) {
    return wires_at(run, wires->input, formula_add(run->ev->algebra, wires->formula, position));
}

static Wires *slice(WireRun *run, Wires *whole, const Formula *offset, const Formula *count) {
    return wires_new(run, (Wires){shifted_value, count, .input = whole, .formula = offset});
}

static const Formula *scaled_value(WireRun *run, Wires *wires, const Formula *position) {
    const Formula *value = wires_at(run, wires->input, position);
    return value ? formula_multiply(run->ev->algebra, wires->formula, value) : NULL;
}

static Wires *scaled(WireRun *run, const Formula *factor, Wires *wires) {
    return wires ? wires_new(run,
                             (Wires){scaled_value, wires->count, .input = wires, .formula = factor})
                 : NULL;
}

static const Formula *rectified_value(WireRun *run, Wires *wires, const Formula *position) {
    Algebra *algebra = run->ev->algebra;
    const Formula *v = wires_at(run, wires->input, position);
    if (!v)
        return NULL;
    const Formula *negated = formula_negate(algebra, v);
    const Formula *size = formula_unary(algebra, FORMULA_ABS, v->id < negated->id ? v : negated);
    return formula_divide(algebra, formula_add(algebra, v, size), formula_integer(algebra, 2));
}

// The column after the last is the bias.
static const Formula *entry_of(WireRun *run, const Wires *wires, const Formula *row,
                               const Formula *column) {
    const Term *map = wires->term;
    if (map->kind == TERM_TABLE)
        return wires_weight(run, wires->bindings,
                            formula_substitute(run->ev->algebra, map->formulas[column ? 2 : 3],
                                               map->formulas, (const Formula *[]){row, column},
                                               column ? 2 : 1));
    slong i = 0, j = 0, rows = 0, columns = 0;
    formula_get_integer(map->outputs, &rows);
    formula_get_integer(map->inputs, &columns);
    if (!formula_get_integer(row, &i) || i < 1 || i > rows ||
        (column && !formula_get_integer(column, &j)))
        return wires_fail(run, "a matrix is read at a free position");
    return wires_weight(run, wires->bindings,
                        map->formulas[column ? (i - 1) * columns + j - 1 : rows * columns + i - 1]);
}

static const Formula *weighted(WireRun *run, Wires *wires, const Formula *row,
                               const Formula *column) {
    const Formula *weight = entry_of(run, wires, row, column);
    const Formula *value =
        weight && !formula_is_zero(weight) ? wires_at(run, wires->input, column) : weight;
    return value ? formula_multiply(run->ev->algebra, weight, value) : NULL;
}

// The sum of what `make` gives for each index of a range that is not empty.
static const Formula *sum_over(WireRun *run, IndexRange range, Wires *wires, const Formula *place,
                               const Formula *(*make)(WireRun *, Wires *, const Formula *,
                                                      const Formula *)) {
    Algebra *algebra = run->ev->algebra;
    const Formula *assumptions = run->assumptions;
    run->assumptions = formula_and(algebra, assumptions, formula_in_range(algebra, range));
    wires_open_index(run, range.index);
    const Formula *term = make(run, wires, place, range.index);
    wires_close_index(run);
    run->assumptions = assumptions;
    return term ? formula_over(algebra, FORMULA_SUM_OVER, range, term) : NULL;
}

// Of a group of `wires->formula` columns.
static const Formula *weighted_group(WireRun *run, Wires *wires, const Formula *row,
                                     const Formula *group) {
    Algebra *algebra = run->ev->algebra;
    const Formula *last = formula_multiply(algebra, wires->formula, group);
    const Formula *sum = formula_integer(algebra, 0);
    slong size = 1;
    for (formula_get_integer(wires->formula, &size); sum && size-- > 0;) {
        const Formula *term = weighted(run, wires, row, formula_offset(algebra, last, -size));
        sum = term ? formula_add(algebra, sum, term) : NULL;
    }
    return sum;
}

// Columns are taken one at a time; failing that, 2 d of them are d pairs, and so on.
static const Formula *weighted_columns(WireRun *run, Wires *wires, const Formula *row) {
    Algebra *algebra = run->ev->algebra;
    const Formula *sum = NULL;
    for (slong size = 1; !sum && size <= MOST_GROUPED; size++) {
        Wires grouped = *wires;
        grouped.formula = formula_integer(algebra, size);
        IndexRange range = {formula_variable(algebra, "j", SORT_NAT), formula_integer(algebra, 1),
                            formula_divide(algebra, wires->input->count, grouped.formula)};
        if (size == 1 || formula_has_integer_sort(range.high))
            sum = sum_over(run, range, &grouped, row, weighted_group);
    }
    return sum;
}

static const Formula *affine_value(WireRun *run, Wires *wires, const Formula *row) {
    Algebra *algebra = run->ev->algebra;
    const Formula *sum = entry_of(run, wires, row, NULL);
    slong columns = 0;
    if (sum && !is_small(wires->input->count, &columns)) {
        const Formula *rest = weighted_columns(run, wires, row);
        return rest ? formula_add(algebra, sum, rest) : NULL;
    }
    for (slong column = 1; sum && column <= columns; column++) {
        const Formula *term = weighted(run, wires, row, formula_integer(algebra, column));
        sum = term ? formula_add(algebra, sum, term) : NULL;
    }
    return sum;
}

static const Formula *copied_value(WireRun *run, Wires *wires, const Formula *position) {
    Algebra *algebra = run->ev->algebra;
    const Formula *inputs = wires_bind(run, wires->bindings, wires->term->inputs);
    const Formula *outputs = wires_bind(run, wires->bindings, wires->term->outputs);
    const Formula *before =
        formula_unary(algebra, FORMULA_FLOOR,
                      formula_divide(algebra, formula_offset(algebra, position, -1), outputs));
    if (!wires->copies)
        wires->copies = arena_hash_table(run->ev->arena, NULL, NULL);
    Wires *copy = g_hash_table_lookup(wires->copies, before);
    if (!copy)
        copy = wires_apply(
            run, wires->term, wires->bindings,
            slice(run, wires->input, formula_multiply(algebra, before, inputs), inputs));
    g_hash_table_insert(wires->copies, (gpointer)before, copy);
    return wires_at(
        run, copy, formula_subtract(algebra, position, formula_multiply(algebra, before, outputs)));
}

static const Formula *summed_value(WireRun *run, Wires *wires, const Formula *position) {
    const Formula *left = wires_at(run, wires->input, position);
    const Formula *right = left ? wires_at(run, wires->rest, position) : NULL;
    return right ? formula_add(run->ev->algebra, left, right) : NULL;
}

static const Formula *joined_value(WireRun *run, Wires *wires, const Formula *position) {
    Algebra *algebra = run->ev->algebra;
    bool first = false;
    if (!decide(run, formula_at_most(algebra, position, wires->input->count), &first))
        return NULL;
    return first ? wires_at(run, wires->input, position)
                 : wires_at(run, wires->rest,
                            formula_subtract(algebra, position, wires->input->count));
}

typedef struct {
    GraphKind operation;
    Wires *input, *output; // the second is NULL before the first operand
    const Formula *read;   // inputs so far, of parts side by side
} WireFold;

// Operands of a composition come in the order in which they run.
static bool fold_in(WireRun *run, WireFold *fold, const Term *part, const WireBinding *bindings) {
    Algebra *algebra = run->ev->algebra;
    Wires *input = fold->operation == GRAPH_COMPOSE && fold->output ? fold->output : fold->input;
    if (fold->operation == GRAPH_PARALLEL) {
        const Formula *count = wires_bind(run, bindings, part->inputs);
        input = slice(run, input, fold->read, count);
        fold->read = formula_add(algebra, fold->read, count);
    }
    Wires *before = fold->output, *next = wires_apply(run, part, bindings, input);
    bool sums = fold->operation == GRAPH_SUM;
    if (next && before && fold->operation != GRAPH_COMPOSE)
        next = wires_new(
            run, (Wires){sums ? summed_value : joined_value,
                         sums ? next->count : formula_add(algebra, before->count, next->count),
                         .input = before, .rest = next});
    fold->output = next;
    return next != NULL;
}

static Wires *combine(WireRun *run, const Term *term, const WireBinding *bindings, Wires *input) {
    WireFold fold = {term->operation, input, NULL, formula_integer(run->ev->algebra, 0)};
    for (size_t i = 0; i < term->part_count; i++)
        if (!fold_in(run, &fold,
                     term->parts[fold.operation == GRAPH_COMPOSE ? term->part_count - 1 - i : i],
                     bindings))
            return NULL;
    return fold.output;
}

// The c for which the part is x => c * x on all inputs; or NULL.
static const Formula *factor_of(WireRun *run, const Term *part, const WireBinding *bindings) {
    Algebra *algebra = run->ev->algebra;
    Wires *probe = wires_inputs(run, wires_bind(run, bindings, part->inputs), (Domain){0});
    Wires *image = wires_apply(run, part, bindings, probe);
    const GPtrArray *positions = image ? wires_positions(run, probe->count) : NULL;
    const Formula *factor = NULL;
    for (guint i = 0; positions && i < positions->len; i++) {
        const Formula *x = wires_at(run, probe, positions->pdata[i]);
        const Formula *y = wires_at(run, image, positions->pdata[i]);
        if (!x || !y)
            return NULL;
        factor = factor ? factor : formula_divide(algebra, y, x);
        if (wires_vary(run, factor) || !wires_same(run, y, formula_multiply(algebra, factor, x)))
            return NULL;
    }
    return factor;
}

// The run keeps nothing from the probing, since the part may be repeated no times at all.
static Wires *repeat(WireRun *run, const Term *whole, const Formula *count,
                     const WireBinding *bindings, Wires *input) {
    slong times = 0;
    if (is_small(count, &times)) {
        for (; input && times > 0; times--)
            input = wires_apply(run, whole->parts[0], bindings, input);
        return input;
    }
    WireRun before = *run;
    const Formula *factor = factor_of(run, whole->parts[0], bindings);
    run->obstacle = before.obstacle;
    run->strayed = before.strayed;
    run->facts = before.facts;
    if (factor)
        return scaled(run, formula_power(run->ev->algebra, factor, count), input);
    return run->uses_claims ? wires_fail(run, "a part that is not a scaling is repeated %s times",
                                         number_text(run->ev, count))
                            : wires_by_name(run, whole, bindings, input);
}

static Wires *copies(WireRun *run, const Term *whole, const WireBinding *bindings, Wires *input) {
    return wires_new(run, (Wires){copied_value, wires_bind(run, bindings, whole->outputs),
                                  .input = input, .term = whole->parts[0], .bindings = bindings});
}

static const Formula *addend_value(WireRun *run, Wires *wires, const Formula *position,
                                   const Formula *index) {
    WireBinding *inner = ARENA_NEW(run->ev->arena, WireBinding, 1);
    *inner = (WireBinding){wires->term->formulas[0], index, wires->bindings};
    return wires_at(run, wires_apply(run, wires->term->parts[0], inner, wires->input), position);
}

static const Formula *generated_value(WireRun *run, Wires *wires, const Formula *position) {
    IndexRange range = {formula_variable(run->ev->algebra, "i", wires->term->formulas[0]->sort),
                        wires_bind(run, wires->bindings, wires->term->formulas[1]),
                        wires_bind(run, wires->bindings, wires->term->formulas[2])};
    return sum_over(run, range, wires, position, addend_value);
}

static Wires *generate(WireRun *run, const Term *term, const WireBinding *bindings, Wires *input) {
    Algebra *algebra = run->ev->algebra;
    IndexRange range = {term->formulas[0], wires_bind(run, bindings, term->formulas[1]),
                        wires_bind(run, bindings, term->formulas[2])};
    const Formula *count = formula_simplify(algebra, range_count(algebra, range), run->assumptions);
    const Term *body = term->parts[0];
    bool chained = term->operation == GRAPH_COMPOSE;
    if (!variables_contain(body->variables, range.index) && term->operation != GRAPH_MERGE)
        return chained ? repeat(run, term, count, bindings, input)
               : term->operation == GRAPH_SUM
                   ? scaled(run, count, wires_apply(run, body, bindings, input))
                   : copies(run, term, bindings, input);
    slong known = 0;
    if (!is_small(count, &known)) {
        if (!run->uses_claims)
            return wires_by_name(run, term, bindings, input);
        if (term->operation == GRAPH_SUM)
            return wires_new(run, (Wires){generated_value, wires_bind(run, bindings, term->outputs),
                                          .input = input, .term = term, .bindings = bindings});
        Wires *series = chained ? wires_by_series(run, term, bindings, input) : NULL;
        return series ? series
                      : wires_fail(run, "a generator has %s parts, which differ",
                                   number_text(run->ev, count));
    }
    WireFold fold = {term->operation, input, NULL, formula_integer(algebra, 0)};
    for (slong i = 0; i < known; i++) {
        WireBinding *inner = ARENA_NEW(run->ev->arena, WireBinding, 1);
        *inner = (WireBinding){
            range.index, formula_offset(algebra, range.low, chained ? known - 1 - i : i), bindings};
        if (!fold_in(run, &fold, body, inner))
            return NULL;
    }
    return fold.output ? fold.output : input;
}

static Wires *look_past_label(WireRun *run, const Term *term, const WireBinding *bindings,
                              Wires *input) {
    Wires *claimed = wires_by_claim(run, term, bindings, input);
    return claimed                     ? claimed
           : term->kind == TERM_OPAQUE ? wires_by_name(run, term, bindings, input)
                                       : wires_apply(run, term->parts[0], bindings, input);
}

static Wires *apply_anew(WireRun *run, const Term *term, const WireBinding *bindings,
                         Wires *input) {
    Algebra *algebra = run->ev->algebra;
    Wires node = {affine_value, wires_bind(run, bindings, term->outputs), .input = input,
                  .term = term, .bindings = bindings};
    bool truth = false;
    switch (term->kind) {
    case TERM_MATRIX:
    case TERM_TABLE:
        return wires_new(run, node);
    case TERM_EYE:
        return input;
    case TERM_ACTIVATION:
        node.make = rectified_value;
        return term->activation == ACTIVATION_RELU ? wires_new(run, node)
                                                   : wires_by_name(run, term, bindings, input);
    case TERM_COMBINE:
        return combine(run, term, bindings, input);
    case TERM_GENERATE:
        return generate(run, term, bindings, input);
    case TERM_SCALE:
        return scaled(run, wires_weight(run, bindings, term->formulas[0]),
                      wires_apply(run, term->parts[0], bindings, input));
    case TERM_REPEAT:
        return repeat(run, term, wires_bind(run, bindings, term->formulas[0]), bindings, input);
    case TERM_COPIES:
        return copies(run, term, bindings, input);
    case TERM_DAMP:
        return scaled(
            run,
            formula_power(algebra, formula_integer(algebra, 2),
                          formula_negate(algebra, wires_bind(run, bindings, term->depth))),
            wires_apply(run, term->parts[0], bindings, input));
    case TERM_IF:
        return decide(run, wires_bind(run, bindings, term->formulas[0]), &truth)
                   ? wires_apply(run, term->parts[!truth], bindings, input)
                   : NULL;
    case TERM_LABEL:
    case TERM_OPAQUE:
        return look_past_label(run, term, bindings, input);
    default:
        return wires_by_name(run, term, bindings, input);
    }
}

Wires *wires_apply(WireRun *run, const Term *term, const WireBinding *bindings, Wires *input) {
    if (!input || !wires_enter(run))
        return NULL;
    Wires *output = term == run->unread ? wires_by_name(run, term, bindings, input)
                                        : apply_anew(run, term, bindings, input);
    run->depth--;
    return output;
}
