#include "term/map_bound.h"

#include "symbolic/interval.h"
#include "symbolic/prove.h"
#include "symbolic/random.h"
#include "symbolic/support.h"
#include "term/table.h"

Setting setting_where(Setting setting, const Formula *condition) {
    setting.assumptions = formula_and(setting.algebra, setting.assumptions, condition);
    return setting;
}

Setting setting_within(Setting setting, IndexRange range, const Term *body) {
    return setting_where(setting, variables_contain(body->variables, range.index)
                                      ? formula_in_range(setting.algebra, range)
                                      : formula_at_most(setting.algebra, range.low, range.high));
}

const Formula *setting_is_deep(Setting setting, const Term *term) {
    const Formula *one = formula_integer(setting.algebra, 1);
    return formula_simplify(setting.algebra, formula_less(setting.algebra, one, term->depth),
                            setting.assumptions);
}

const Formula *setting_key(Setting *setting, const Term *term) {
    Algebra *algebra = setting->algebra;
    if (term->variables->count == 0)
        setting->assumptions = formula_bool(algebra, true);
    return formula_binary(algebra, FORMULA_LIST, formula_integer(algebra, term->id),
                          setting->assumptions);
}

const Formula *larger_of(Setting setting, const Formula *a, const Formula *b) {
    return a == b ? a : formula_binary(setting.algebra, FORMULA_MAX, a, b);
}

const Formula *magnitude_of(Setting setting, const Formula *x) {
    Algebra *algebra = setting.algebra;
    if (x->kind == FORMULA_IF && !x->args[0]->random)
        return formula_if(algebra, x->args[0], magnitude_of(setting, x->args[1]),
                          magnitude_of(setting, x->args[2]));
    if (!x->random)
        return formula_unary(algebra, FORMULA_ABS, x);
    const Formula *known = g_hash_table_lookup(setting.terms->magnitudes, x);
    if (known)
        return known;
    const Formula *one = formula_integer(algebra, 1), *bound = NULL;
    if (x->kind == FORMULA_UNIFORM) {
        bound = one;
    } else if (x->kind == FORMULA_BROWNIAN) {
        bound = formula_multiply(algebra, formula_integer(algebra, BROWNIAN_ENVELOPE),
                                 larger_of(setting, one, magnitude_of(setting, x->args[0])));
    } else if (x->kind == FORMULA_FLOOR || x->kind == FORMULA_CEIL) {
        bound = formula_offset(algebra, magnitude_of(setting, x->args[0]), 1);
    } else if (x->kind == FORMULA_ADD || x->kind == FORMULA_MULTIPLY) {
        g_autoptr(GPtrArray) operands = g_ptr_array_new();
        for (size_t i = 0; i < x->count; i++)
            formulas_add(operands, magnitude_of(setting, x->args[i]));
        bound = formula_apply_list(algebra, x->kind, operands);
    } else {
        bound = formula_unary(algebra, FORMULA_ABS, x);
    }
    g_hash_table_insert(setting.terms->magnitudes, (gpointer)x, (gpointer)bound);
    return bound;
}

MapBound map_bound_identity(Setting setting) {
    const Formula *one = formula_integer(setting.algebra, 1);
    return (MapBound){{one, one, one, formula_integer(setting.algebra, 0)}};
}

const Formula *map_bound_size(Setting setting, MapBound map) {
    return larger_of(setting, map.of[WEIGHT], map.of[BIAS]);
}

MapBound map_bound_choose(Setting setting, const Formula *condition, MapBound a, MapBound b) {
    for (size_t i = 0; i < FIELD_COUNT; i++)
        a.of[i] = formula_if(setting.algebra, condition, a.of[i], b.of[i]);
    return a;
}

MapBound map_bound_scale(Setting setting, MapBound map, const Formula *factor, unsigned fields) {
    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (fields >> i & 1)
            map.of[i] = formula_multiply(setting.algebra, factor, map.of[i]);
    return map;
}

MapBound map_bound_join(Setting setting, MapBound a, MapBound b, unsigned added) {
    for (size_t i = 0; i < FIELD_COUNT; i++)
        a.of[i] = added >> i & 1 ? formula_add(setting.algebra, a.of[i], b.of[i])
                                 : larger_of(setting, a.of[i], b.of[i]);
    return a;
}

MapBound map_bound_compose(Setting setting, MapBound outer, MapBound inner) {
    Algebra *algebra = setting.algebra;
    const Formula *by_rows = formula_multiply(algebra, outer.of[ROW_SUM], inner.of[WEIGHT]);
    const Formula *by_columns = formula_multiply(algebra, outer.of[WEIGHT], inner.of[COLUMN_SUM]);
    // An entry is at most its row's sum and its column's.
    bool rows_win = formula_is_one(outer.of[ROW_SUM]) && formula_is_one(outer.of[WEIGHT]);
    bool columns_win = formula_is_one(inner.of[COLUMN_SUM]) && formula_is_one(inner.of[WEIGHT]);
    return (MapBound){{
        [WEIGHT] = rows_win      ? by_rows
                   : columns_win ? by_columns
                                 : formula_binary(algebra, FORMULA_MIN, by_rows, by_columns),
        [ROW_SUM] = formula_multiply(algebra, outer.of[ROW_SUM], inner.of[ROW_SUM]),
        [COLUMN_SUM] = formula_multiply(algebra, outer.of[COLUMN_SUM], inner.of[COLUMN_SUM]),
        [BIAS] = formula_add(algebra, formula_multiply(algebra, outer.of[ROW_SUM], inner.of[BIAS]),
                             outer.of[BIAS]),
    }};
}

// Raises a field to the sum of a row or column, which it empties.
static void note_line(Setting setting, MapBound *map, size_t field, GPtrArray *line) {
    Algebra *algebra = setting.algebra;
    map->of[field] =
        larger_of(setting, map->of[field], formula_apply_list(algebra, FORMULA_ADD, line));
    g_ptr_array_set_size(line, 0);
}

MapBound map_bound_of_matrix(Setting setting, const Term *term) {
    size_t rows = fmpz_get_ui(fmpq_numref(term->outputs->number));
    size_t columns = fmpz_get_ui(fmpq_numref(term->inputs->number));
    g_autofree const Formula **entries = g_new0(const Formula *, term->formula_count);
    for (size_t i = 0; i < term->formula_count; i++)
        entries[i] = formula_simplify(setting.algebra, magnitude_of(setting, term->formulas[i]),
                                      setting.assumptions);
    const Formula *zero = formula_integer(setting.algebra, 0);
    MapBound map = {{formula_apply(setting.algebra, FORMULA_MAX, entries, rows * columns), zero,
                     zero,
                     formula_apply(setting.algebra, FORMULA_MAX, entries + rows * columns, rows)}};
    g_autoptr(GPtrArray) line = g_ptr_array_new();
    for (size_t row = 0; row < rows; row++) {
        for (size_t column = 0; column < columns; column++)
            formulas_add(line, entries[row * columns + column]);
        note_line(setting, &map, ROW_SUM, line);
    }
    for (size_t column = 0; column < columns; column++) {
        for (size_t row = 0; row < rows; row++)
            formulas_add(line, entries[row * columns + column]);
        note_line(setting, &map, COLUMN_SUM, line);
    }
    return map;
}

static const Formula *bound_entries(Setting setting, IndexRange rows, IndexRange columns,
                                    const Formula *entry) {
    Algebra *algebra = setting.algebra;
    Setting in_row = setting_where(setting, formula_in_range(algebra, rows));
    entry = formula_simplify(algebra, magnitude_of(setting, entry),
                             setting_where(in_row, formula_in_range(algebra, columns)).assumptions);
    return bound_over_range(algebra, rows,
                            bound_over_range(algebra, columns, entry, in_row.assumptions),
                            setting.assumptions);
}

// How many entries along a row or column may be nonzero.
static const Formula *count_along(Setting setting, const Formula *entry, IndexRange line) {
    const GPtrArray *support = formula_support(setting.algebra, entry, line.index);
    return support ? formula_integer(setting.algebra, support->len) : line.high;
}

MapBound map_bound_of_table(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    const Formula *one = formula_integer(algebra, 1), *entry = term->formulas[2];
    IndexRange rows = {term->formulas[0], one, term->outputs};
    IndexRange columns = {term->formulas[1], one, term->inputs};
    const Formula *weight = bound_entries(setting, rows, columns, entry);
    return (MapBound){{
        [WEIGHT] = weight,
        [ROW_SUM] = formula_multiply(algebra, weight, count_along(setting, entry, columns)),
        [COLUMN_SUM] = formula_multiply(algebra, weight, count_along(setting, entry, rows)),
        [BIAS] = bound_entries(setting, rows, columns, term->formulas[3]),
    }};
}

static void keep_largest(fmpq *largest, const fmpq *value) {
    if (fmpq_cmp(value, largest) > 0)
        fmpq_set(largest, value);
}

MapBound map_bound_of_affine(Setting setting, const Affine *map) {
    g_autoptr(Arena) scratch = arena_new();
    fmpq *fields = arena_rationals(scratch, FIELD_COUNT), *entry = arena_rationals(scratch, 1);
    fmpq *row_sum = arena_rationals(scratch, 1),
         *column_sums = arena_rationals(scratch, map->columns);
    for (size_t row = 0; row < map->rows; row++) {
        fmpq_zero(row_sum);
        for (size_t k = map->row_start[row]; k < map->row_start[row + 1]; k++) {
            fmpq *column_sum = column_sums + map->column[k];
            fmpq_abs(entry, map->weight + k);
            fmpq_add(row_sum, row_sum, entry);
            fmpq_add(column_sum, column_sum, entry);
            keep_largest(fields + WEIGHT, entry);
        }
        keep_largest(fields + ROW_SUM, row_sum);
        fmpq_abs(entry, map->bias + row);
        keep_largest(fields + BIAS, entry);
    }
    for (size_t column = 0; column < map->columns; column++)
        keep_largest(fields + COLUMN_SUM, column_sums + column);
    MapBound bound;
    for (size_t i = 0; i < FIELD_COUNT; i++)
        bound.of[i] = formula_number(setting.algebra, fields + i);
    return bound;
}
