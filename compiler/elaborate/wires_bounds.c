// Weights in their simplest form, and bounds by the triangle inequality, which leave the prover an
// inequality in the parameters alone.
#include "elaborate/wires.h"

#include "symbolic/prove.h"
#include "symbolic/rewrite.h"

enum { MOST_HEIGHT = 12 }; // of a formula that is taken apart
enum { MOST_CUTS = 2 };

bool wires_stay_rational(const Formula *f) {
    if (formula_has_integer_sort(f) || f->sort == SORT_BOOL || f->kind == FORMULA_RATIONAL ||
        f->kind == FORMULA_CALL)
        return true;
    ScalarOp op = formula_operation(f->kind);
    if (f->height > MOST_HEIGHT || f->kind == FORMULA_PI || f->kind == FORMULA_BROWNIAN ||
        (op != SCALAR_INPUT && scalar_row(op)->series) ||
        (f->kind == FORMULA_POWER && !formula_has_integer_sort(f->args[1])))
        return false;
    for (size_t i = 0; i < f->count; i++)
        if (!wires_stay_rational(f->args[i]))
            return false;
    return true;
}

// A `min` or `max` of two is the one that is proved to win.
static const Formula *settle_extrema(WireRun *run, const Formula *f) {
    Algebra *algebra = run->ev->algebra;
    if (f->count == 0 || formula_is_closed(f) || formula_binds(f) || formula_has_integer_sort(f) ||
        f->opaque || f->height > MOST_HEIGHT)
        return f;
    g_autofree const Formula **args = g_new0(const Formula *, f->count);
    for (size_t i = 0; i < f->count; i++)
        args[i] = settle_extrema(run, f->args[i]);
    for (size_t i = 0; f->count == 2 && (f->kind == FORMULA_MIN || f->kind == FORMULA_MAX) && i < 2;
         i++)
        if (wires_prove(run, formula_at_most(algebra, args[i], args[1 - i])))
            return args[f->kind == FORMULA_MIN ? i : 1 - i];
    return formula_rebuild(algebra, f, args);
}

const Formula *wires_weight(WireRun *run, const WireBinding *bindings, const Formula *formula) {
    if (formula->kind == FORMULA_NUMBER)
        return formula;
    formula = wires_bind(run, bindings, formula);
    formula = settle_extrema(run, formula_simplify(run->ev->algebra, formula, run->assumptions));
    run->rounds |= !wires_stay_rational(formula);
    return formula;
}

const Formula *wires_without_errors(WireRun *run, const Formula *value) {
    Algebra *algebra = run->ev->algebra;
    for (guint i = 0; i < run->errors->len; i++)
        value = formula_replace(algebra, value, run->errors->pdata[i], formula_integer(algebra, 0));
    return value;
}

static const Formula *size_of(WireRun *run, const Formula *f);

static const Formula *size_over(WireRun *run, const Formula *over) {
    Algebra *algebra = run->ev->algebra;
    IndexRange range;
    const Formula *size = size_of(run, formula_open(algebra, over, &range));
    return size && !wires_vary(run, range.low) && !wires_vary(run, range.high)
               ? formula_simplify(algebra, formula_over(algebra, over->kind, range, size),
                                  run->assumptions)
               : NULL;
}

static const Formula *size_of(WireRun *run, const Formula *f) {
    Algebra *algebra = run->ev->algebra;
    bool applies = f->kind == FORMULA_INDEX || f->kind == FORMULA_CALL;
    const Formula *known = g_hash_table_lookup(run->sizes, applies ? f->args[0] : f);
    if (known || !wires_vary(run, f))
        return known ? known
                     : formula_simplify(algebra, formula_unary(algebra, FORMULA_ABS, f),
                                        run->assumptions);
    ScalarOp op = formula_operation(f->kind);
    if (op != SCALAR_INPUT && scalar_row(op)->within_one)
        return formula_integer(algebra, 1);
    if (formula_binds(f) && f->kind != FORMULA_ALL_OVER && f->height <= MOST_HEIGHT)
        return size_over(run, f);
    bool power =
        op == SCALAR_POWER && !wires_vary(run, f->args[1]) &&
        wires_prove(run, formula_at_most(algebra, formula_integer(algebra, 0), f->args[1]));
    bool extremum = op == SCALAR_MIN || op == SCALAR_MAX;
    if (f->height > MOST_HEIGHT ||
        !(power || extremum || op == SCALAR_ADD || op == SCALAR_MULTIPLY || op == SCALAR_ABS))
        return NULL;
    g_autofree const Formula **sizes = g_new(const Formula *, f->count);
    for (size_t i = 0; i < f->count; i++) {
        sizes[i] = power && i == 1 ? f->args[i] : size_of(run, f->args[i]);
        if (!sizes[i])
            return NULL;
    }
    return op == SCALAR_ABS
               ? sizes[0]
               : formula_apply(algebra, extremum ? FORMULA_MAX : f->kind, sizes, f->count);
}

// A function of slope at most 1 moves by no more than its argument: f(a + e) is f(a) plus a new
// error, at most the size of e. Equal parts get one error, so what cancelled still does. An even
// power loses its `abs` on the way.
static const Formula *draw_errors_out(WireRun *run, const Formula *f, GHashTable *done) {
    Algebra *algebra = run->ev->algebra;
    const Formula *result = g_hash_table_lookup(done, f);
    ScalarOp op = formula_operation(f->kind);
    if (result || op == SCALAR_INPUT || f->height > MOST_HEIGHT || !wires_vary(run, f))
        return result ? result : f;
    g_autofree const Formula **args = g_new0(const Formula *, f->count);
    for (size_t i = 0; i < f->count; i++)
        args[i] = draw_errors_out(run, f->args[i], done);
    slong exponent = 0;
    if (op == SCALAR_POWER && args[0]->kind == FORMULA_ABS &&
        formula_get_integer(args[1], &exponent) && exponent % 2 == 0)
        args[0] = args[0]->args[0];
    result = formula_rebuild(algebra, f, args);
    if (op == SCALAR_ABS || scalar_row(op)->gentle) {
        const Formula *exact = wires_without_errors(run, args[0]);
        const Formula *size = size_of(run, formula_subtract(algebra, args[0], exact));
        const Formula *error = size ? wires_error(run, formula_negate(algebra, size), size) : NULL;
        result =
            error ? formula_add(algebra, formula_unary(algebra, f->kind, exact), error) : result;
    }
    g_hash_table_insert(done, (gpointer)f, (gpointer)result);
    return result;
}

const Formula *wires_tidy(WireRun *run, const Formula *value) {
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    return formula_simplify(run->ev->algebra, draw_errors_out(run, value, done), run->assumptions);
}

const Formula *wires_size(WireRun *run, const Formula *value) {
    return size_of(run, wires_tidy(run, value));
}

bool wires_prove_between(WireRun *run, const Formula *low, const Formula *value,
                         const Formula *high) {
    Algebra *algebra = run->ev->algebra;
    const Formula *size = wires_size(run, value);
    if (size &&
        wires_prove(run, formula_and(algebra, formula_at_most(algebra, size, high),
                                     formula_at_most(algebra, low, formula_negate(algebra, size)))))
        return true;
    return wires_prove(run, formula_at_most(algebra, low, value)) &&
           wires_prove(run, formula_at_most(algebra, value, high));
}

typedef struct {
    WireRun *run;
    GPtrArray *counts;    // of the terms of the value's sums, products and maxima
    const Formula *count; // the one to cut at
    bool from_end;
} RangeCut;

static const Formula *note_count(void *data, const Formula *part) {
    RangeCut *cut = data;
    if (!formula_binds(part))
        return NULL;
    IndexRange range;
    formula_open(cut->run->ev->algebra, part, &range);
    const Formula *count = formula_offset(
        cut->run->ev->algebra, formula_subtract(cut->run->ev->algebra, range.high, range.low), 1);
    if (!g_ptr_array_find(cut->counts, count, NULL))
        formulas_add(cut->counts, count);
    return part;
}

// Both pieces are shown not to be empty. The second is counted from the same start as the first.
static const Formula *cut_range(void *data, const Formula *part) {
    RangeCut *cut = data;
    Algebra *algebra = cut->run->ev->algebra;
    if (!formula_binds(part) || part->kind == FORMULA_ALL_OVER)
        return formula_binds(part) ? part : NULL;
    IndexRange first, second;
    const Formula *body = formula_open(algebra, part, &first);
    const Formula *all =
        formula_offset(algebra, formula_subtract(algebra, first.high, first.low), 1);
    const Formula *taken = cut->from_end ? formula_subtract(algebra, all, cut->count) : cut->count;
    if (!wires_prove(cut->run, formula_between(algebra, formula_integer(algebra, 1), taken,
                                               formula_offset(algebra, all, -1))))
        return part;
    second = (IndexRange){first.index, first.low, formula_subtract(algebra, first.high, taken)};
    first.high = formula_offset(algebra, formula_add(algebra, first.low, taken), -1);
    const Formula *later =
        formula_replace(algebra, body, first.index, formula_add(algebra, first.index, taken));
    return formula_binary(algebra,
                          part->kind == FORMULA_SUM_OVER   ? FORMULA_ADD
                          : part->kind == FORMULA_MAX_OVER ? FORMULA_MAX
                                                           : FORMULA_MULTIPLY,
                          formula_over(algebra, part->kind, first, body),
                          formula_over(algebra, part->kind, second, later));
}

bool wires_prove_near(WireRun *run, const Formula *value, const Formula *target,
                      const Formula *within) {
    Algebra *algebra = run->ev->algebra;
    g_autoptr(GPtrArray) counts = g_ptr_array_new();
    RangeCut cut = {run, counts, NULL, false};
    formula_rewrite(algebra, value, note_count, &cut);
    const Formula *least = formula_negate(algebra, within);
    for (guint i = 0; run->hypotheses && i < 2 * MIN(counts->len, MOST_CUTS); i++) {
        cut = (RangeCut){run, counts, counts->pdata[i / 2], i % 2};
        const Formula *pieces = formula_rewrite(algebra, target, cut_range, &cut);
        if (pieces != target &&
            wires_prove_between(run, least, formula_subtract(algebra, value, pieces), within))
            return true;
    }
    return wires_prove_between(run, least, formula_subtract(algebra, value, target), within);
}
