// The product AB has at most sum_k (column k of A) * (row k of B) nonzero weights. It has exactly
// that many if no entry is a sum of two terms: if A has at most one in each row, or B in each
// column. Small blocks are multiplied out instead.
#include "term/map_count.h"

#include "symbolic/interval.h"
#include "symbolic/prove.h"

enum { MAX_WRITTEN_OPERANDS = 16 };

static const Formula *number(Setting setting, size_t value) {
    return formula_integer(setting.algebra, (slong)value);
}

static MapCount simplified(Setting setting, MapCount map) {
    for (size_t i = 0; i < COUNT_FIELDS; i++)
        map.of[i] = bracket_simplify(setting, map.of[i]);
    return map;
}

Bracket map_count_total(Setting setting, MapCount map) {
    return bracket_add(setting, map.of[COUNT_WEIGHTS], map.of[COUNT_BIASES]);
}

const Formula *reached_by_either(Setting setting, const Formula *a, const Formula *b) {
    return a && b ? larger_of(setting, a, b) : a ? a : b;
}

const Formula *reached_if(Setting setting, const Formula *condition, const Formula *a,
                          const Formula *b) {
    const Formula *zero = number(setting, 0);
    return a == b ? a : formula_if(setting.algebra, condition, a ? a : zero, b ? b : zero);
}

const Formula *reached_over(Setting setting, IndexRange range, const Formula *each) {
    return each ? larger_of(setting, formula_replace(setting.algebra, each, range.index, range.low),
                            formula_replace(setting.algebra, each, range.index, range.high))
                : NULL;
}

static const Formula *reached_times(Setting setting, const Formula *a, const Formula *b) {
    return a && b ? formula_multiply(setting.algebra, a, b) : NULL;
}

// The least or the largest size of a pattern's weights but its zeros. NULL if that is not known.
static const Formula *extreme_weight(Setting setting, const MapPattern *pattern, FormulaKind kind) {
    const Formula *extreme = NULL;
    for (size_t i = 0; pattern && i < pattern->rows * pattern->columns; i++) {
        PatternEntry entry = pattern_at(pattern, i / pattern->columns, i % pattern->columns);
        if (!entry.value && kind == FORMULA_MIN)
            return NULL;
        if (!entry.value || entry.signs == SIGN_ZERO)
            continue;
        const Formula *size = formula_unary(setting.algebra, FORMULA_ABS, entry.value);
        extreme = extreme ? formula_binary(setting.algebra, kind, extreme, size) : size;
    }
    return extreme;
}

MapCount map_count_unknown(Setting setting, const Formula *rows, const Formula *columns) {
    return (MapCount){
        rows, columns,
        .of = {bracket_up_to(setting, formula_multiply(setting.algebra, rows, columns)),
               bracket_up_to(setting, rows), bracket_up_to(setting, columns),
               bracket_up_to(setting, rows)}};
}

// The entries of a map, counted one by one: [0] those that can't be zero, [1] those that may not
// be.
typedef struct {
    size_t rows, columns, biases[2];
    size_t *lines[2]; // the rows, then the columns
} EntryCensus;

static EntryCensus census_new(Arena *arena, size_t rows, size_t columns) {
    return (EntryCensus){rows, columns,
                         .lines = {ARENA_NEW(arena, size_t, rows + columns),
                                   ARENA_NEW(arena, size_t, rows + columns)}};
}

// The bias is in the column after the last.
static void census_note(EntryCensus *census, size_t row, size_t column, unsigned signs) {
    for (size_t end = signs & SIGN_ZERO ? 1 : 0; end < 2 && signs != SIGN_ZERO; end++) {
        if (column == census->columns) {
            census->biases[end]++;
        } else {
            census->lines[end][row]++;
            census->lines[end][census->rows + column]++;
        }
    }
}

static Bracket census_lines(Setting setting, const EntryCensus *census, size_t first,
                            size_t count) {
    size_t least = SIZE_MAX, most = 0;
    for (size_t i = first; i < first + count; i++) {
        least = MIN(least, census->lines[0][i]);
        most = MAX(most, census->lines[1][i]);
    }
    return (Bracket){number(setting, least), number(setting, most)};
}

static MapCount census_result(Setting setting, const EntryCensus *census) {
    size_t weights[2] = {0};
    for (size_t i = 0; i < 2 * census->rows; i++)
        weights[i % 2] += census->lines[i % 2][i / 2];
    return (MapCount){
        number(setting, census->rows), number(setting, census->columns),
        .of = {{number(setting, weights[0]), number(setting, weights[1])},
               {number(setting, census->biases[0]), number(setting, census->biases[1])},
               census_lines(setting, census, 0, census->rows),
               census_lines(setting, census, census->rows, census->columns)}};
}

MapCount map_count_of_pattern(Setting setting, const MapPattern *pattern, const Formula *copies) {
    g_autoptr(Arena) scratch = arena_new();
    EntryCensus census = census_new(scratch, pattern->rows, pattern->columns);
    for (size_t row = 0; row < pattern->rows; row++)
        for (size_t column = 0; column <= pattern->columns; column++)
            census_note(&census, row, column, pattern_at(pattern, row, column).signs);
    MapCount map = census_result(setting, &census);
    map.pattern = pattern;
    map.reached = extreme_weight(setting, pattern, FORMULA_MAX);
    map.copies = formula_simplify(setting.algebra, copies, setting.assumptions);
    map.rows = formula_multiply(setting.algebra, map.copies, map.rows);
    map.columns = formula_multiply(setting.algebra, map.copies, map.columns);
    for (size_t i = COUNT_WEIGHTS; i <= COUNT_BIASES; i++)
        map.of[i] = bracket_multiply(setting, map.of[i], bracket_exactly(map.copies));
    return map;
}

MapCount map_count_of_affine(Setting setting, const Affine *map) {
    const MapPattern *pattern = pattern_of_affine(setting, map);
    if (pattern)
        return map_count_of_pattern(setting, pattern, number(setting, 1));
    g_autoptr(Arena) scratch = arena_new();
    EntryCensus census = census_new(scratch, map->rows, map->columns);
    for (size_t row = 0; row < map->rows; row++) {
        for (size_t k = map->row_start[row]; k < map->row_start[row + 1]; k++)
            census_note(&census, row, map->column[k], SIGN_NEGATIVE | SIGN_POSITIVE);
        if (!fmpq_is_zero(map->bias + row))
            census_note(&census, row, map->columns, SIGN_NEGATIVE | SIGN_POSITIVE);
    }
    return census_result(setting, &census);
}

MapCount map_count_of_matrix(Setting setting, const Term *term) {
    size_t rows = fmpz_get_ui(fmpq_numref(term->outputs->number));
    size_t columns = fmpz_get_ui(fmpq_numref(term->inputs->number));
    g_autoptr(Arena) scratch = arena_new();
    EntryCensus census = census_new(scratch, rows, columns);
    for (size_t i = 0; i < term->formula_count; i++) {
        bool bias = i >= rows * columns;
        census_note(&census, bias ? i - rows * columns : i / columns, bias ? columns : i % columns,
                    pattern_entry(setting, term->formulas[i]).signs);
    }
    return census_result(setting, &census);
}

MapCount map_count_scale(Setting setting, MapCount map, PatternEntry factor) {
    const Formula *reached = reached_times(
        setting, map.reached,
        factor.value ? formula_unary(setting.algebra, FORMULA_ABS, factor.value) : NULL);
    if (map.pattern)
        map =
            map_count_of_pattern(setting, pattern_scale(setting, map.pattern, factor), map.copies);
    map.reached = reached;
    map.common = NULL;
    for (size_t i = 0; !map.pattern && factor.signs & SIGN_ZERO && i < COUNT_FIELDS; i++)
        map.of[i] =
            bracket_up_to(setting, factor.signs == SIGN_ZERO ? factor.value : map.of[i].high);
    return map;
}

MapCount map_count_choose(Setting setting, const Formula *condition, MapCount a, MapCount b) {
    Algebra *algebra = setting.algebra;
    if (condition->kind == FORMULA_TRUE || condition->kind == FORMULA_FALSE)
        return condition->kind == FORMULA_TRUE ? a : b;
    if (pattern_equal(a.pattern, b.pattern))
        return map_count_of_pattern(setting, a.pattern,
                                    formula_if(algebra, condition, a.copies, b.copies));
    MapCount map = {formula_if(algebra, condition, a.rows, b.rows),
                    .columns = formula_if(algebra, condition, a.columns, b.columns),
                    .reached = reached_if(setting, condition, a.reached, b.reached)};
    for (size_t i = 0; i < COUNT_FIELDS; i++)
        map.of[i] = bracket_choose(setting, condition, a.of[i], b.of[i]);
    return map;
}

MapCount map_count_replace(Setting setting, MapCount map, const Formula *index,
                           const Formula *value) {
    map.rows = formula_replace(setting.algebra, map.rows, index, value);
    map.columns = formula_replace(setting.algebra, map.columns, index, value);
    map.copies = map.pattern ? formula_replace(setting.algebra, map.copies, index, value) : NULL;
    map.reached = map.reached ? formula_replace(setting.algebra, map.reached, index, value) : NULL;
    for (size_t i = 0; i < COUNT_FIELDS; i++)
        map.of[i] = bracket_replace(setting, map.of[i], index, value);
    return map;
}

// The whole map as one pattern, or NULL.
static const MapPattern *written_out(Setting setting, MapCount map) {
    slong copies = 0;
    return map.pattern && formula_get_integer(map.copies, &copies)
               ? pattern_copies(setting, map.pattern, (size_t)copies)
               : NULL;
}

// Whether the counts of maps that are laid together add up, or else stand beside each other.
static bool adds_up(size_t field, MapSharing sharing) {
    return field == COUNT_IN_ROW      ? sharing & SHARE_ROWS
           : field == COUNT_IN_COLUMN ? sharing & SHARE_COLUMNS
                                      : true;
}

// Whether the entries that are counted fall on each other, and so may cancel.
static bool overlaps(size_t field, MapSharing sharing) {
    return field == COUNT_BIASES ? sharing & SHARE_ROWS : sharing == SHARE_BOTH;
}

static Bracket after_overlap(Setting setting, const MapCount *map, size_t field) {
    return bracket_cap(setting, bracket_up_to(setting, map->of[field].high),
                       map_count_unknown(setting, map->rows, map->columns).of[field].high);
}

static MapCount join_counts(Setting setting, MapCount a, MapCount b, MapSharing sharing) {
    Algebra *algebra = setting.algebra;
    if (sharing == SHARE_NOTHING && pattern_equal(a.pattern, b.pattern))
        return map_count_of_pattern(setting, a.pattern, formula_add(algebra, a.copies, b.copies));
    const MapPattern *whole =
        pattern_join(setting, written_out(setting, a), written_out(setting, b), sharing);
    if (whole)
        return map_count_of_pattern(setting, whole, number(setting, 1));
    MapCount map = {sharing & SHARE_ROWS ? a.rows : formula_add(algebra, a.rows, b.rows),
                    .columns = sharing & SHARE_COLUMNS
                                   ? a.columns
                                   : formula_add(algebra, a.columns, b.columns)};
    for (size_t i = 0; i < COUNT_FIELDS; i++) {
        map.of[i] = (adds_up(i, sharing) ? bracket_add : bracket_hull)(setting, a.of[i], b.of[i]);
        if (overlaps(i, sharing) && !formula_is_zero(a.of[i].high) &&
            !formula_is_zero(b.of[i].high))
            map.of[i] = after_overlap(setting, &map, i);
    }
    return simplified(setting, map);
}

MapCount map_count_join(Setting setting, MapCount a, MapCount b, MapSharing sharing) {
    MapCount map = join_counts(setting, a, b, sharing);
    if (sharing != SHARE_BOTH)
        map.reached = reached_by_either(setting, a.reached, b.reached);
    return map;
}

// The number of operands, if they are few enough to take one by one; else 0.
static slong few_operands(Setting setting, IndexRange range) {
    slong count = 0;
    const Formula *written =
        formula_simplify(setting.algebra, range_count(setting.algebra, range), setting.assumptions);
    return formula_get_integer(written, &count) && count <= MAX_WRITTEN_OPERANDS ? count : 0;
}

static MapCount operand_at(Setting setting, IndexRange range, MapCount each, slong place) {
    return map_count_replace(setting, each, range.index,
                             formula_offset(setting.algebra, range.low, place));
}

MapCount map_count_join_over(Setting setting, IndexRange range, MapCount each, MapSharing sharing) {
    Algebra *algebra = setting.algebra;
    const Formula *reached =
        sharing == SHARE_BOTH ? NULL : reached_over(setting, range, each.reached);
    if (sharing == SHARE_NOTHING && each.pattern) {
        each = map_count_of_pattern(setting, each.pattern,
                                    formula_over(algebra, FORMULA_SUM_OVER, range, each.copies));
        each.reached = reached;
        return each;
    }
    MapCount map = operand_at(setting, range, each, 0);
    slong count = few_operands(setting, range);
    for (slong i = 1; i < count; i++)
        map = map_count_join(setting, map, operand_at(setting, range, each, i), sharing);
    if (count > 0)
        return map;
    map.pattern = NULL;
    map.common = NULL;
    map.reached = reached;
    if (!(sharing & SHARE_ROWS))
        map.rows = formula_over(algebra, FORMULA_SUM_OVER, range, each.rows);
    if (!(sharing & SHARE_COLUMNS))
        map.columns = formula_over(algebra, FORMULA_SUM_OVER, range, each.columns);
    for (size_t i = 0; i < COUNT_FIELDS; i++) {
        map.of[i] =
            (adds_up(i, sharing) ? bracket_sum : bracket_hull_over)(setting, range, each.of[i]);
        if (overlaps(i, sharing))
            map.of[i] = after_overlap(setting, &map, i);
    }
    return simplified(setting, map);
}

static bool at_most_one(Setting setting, Bracket count) {
    Algebra *algebra = setting.algebra;
    return surely_nonnegative(algebra, formula_subtract(algebra, number(setting, 1), count.high),
                              setting.assumptions);
}

static bool is_identity(MapCount map) {
    const MapPattern *pattern = map.pattern;
    return pattern && pattern->rows == 1 && pattern->columns == 1 && pattern->entries[0].value &&
           formula_is_one(pattern->entries[0].value) && pattern->entries[1].signs == SIGN_ZERO;
}

// Blocks meet in step again after the least common multiple of their sides.
static bool compose_patterns(Setting setting, MapCount outer, MapCount inner, MapCount *product) {
    if (!outer.pattern || !inner.pattern)
        return false;
    size_t divisor = n_gcd(outer.pattern->columns, inner.pattern->rows);
    size_t outer_blocks = inner.pattern->rows / divisor;
    const MapPattern *pattern =
        pattern_compose(setting, pattern_copies(setting, outer.pattern, outer_blocks),
                        pattern_copies(setting, inner.pattern, outer.pattern->columns / divisor));
    if (pattern)
        *product = map_count_of_pattern(
            setting, pattern,
            formula_divide(setting.algebra, outer.copies, number(setting, outer_blocks)));
    return pattern != NULL;
}

// The products of two weights that the product of the maps adds up.
static Bracket count_products(Setting setting, MapCount outer, MapCount inner) {
    Algebra *algebra = setting.algebra;
    Bracket by_rows = bracket_multiply(setting, outer.of[COUNT_WEIGHTS], inner.of[COUNT_IN_ROW]);
    Bracket by_columns =
        bracket_multiply(setting, outer.of[COUNT_IN_COLUMN], inner.of[COUNT_WEIGHTS]);
    if (by_rows.low == by_rows.high || by_columns.low == by_columns.high)
        return by_rows.low == by_rows.high ? by_rows : by_columns;
    return (Bracket){larger_of(setting, by_rows.low, by_columns.low),
                     formula_binary(algebra, FORMULA_MIN, by_rows.high, by_columns.high)};
}

static Bracket compose_biases(Setting setting, MapCount outer, MapCount inner) {
    Bracket passed = bracket_multiply(setting, outer.of[COUNT_IN_COLUMN], inner.of[COUNT_BIASES]);
    if (formula_is_zero(passed.high))
        return outer.of[COUNT_BIASES];
    Bracket sum = bracket_add(setting, passed, outer.of[COUNT_BIASES]);
    bool apart = formula_is_zero(outer.of[COUNT_BIASES].high) &&
                 at_most_one(setting, outer.of[COUNT_IN_ROW]);
    if (!apart && passed.high->opaque)
        sum.high = formula_binary(setting.algebra, FORMULA_MIN, sum.high, outer.rows);
    return bracket_cap(setting, apart ? sum : bracket_up_to(setting, sum.high), outer.rows);
}

// Where no entry of a product is a sum, a map with a weight in each of these lines passes on every
// weight of the other, times at least its own least.
static const Formula *passed_on(Setting setting, MapCount map, size_t line, MapCount other) {
    bool full = surely_positive(setting.algebra, map.of[line].low, setting.assumptions);
    const Formula *least = map.common ? formula_unary(setting.algebra, FORMULA_ABS, map.common)
                                      : extreme_weight(setting, map.pattern, FORMULA_MIN);
    return full ? reached_times(setting, least, other.reached) : NULL;
}

static MapCount compose_counts(Setting setting, MapCount outer, MapCount inner, bool apart) {
    MapCount full = map_count_unknown(setting, outer.rows, inner.columns), map = full;
    if (compose_patterns(setting, outer, inner, &map))
        return map;
    for (size_t i = 0; i < COUNT_FIELDS; i++) {
        Bracket count = i == COUNT_BIASES    ? compose_biases(setting, outer, inner)
                        : i == COUNT_WEIGHTS ? count_products(setting, outer, inner)
                                             : bracket_multiply(setting, outer.of[i], inner.of[i]);
        // Without overlaps the products are entries, so they are never more than fit.
        if (!apart && i != COUNT_BIASES)
            count = bracket_up_to(
                setting, formula_binary(setting.algebra, FORMULA_MIN, count.high, full.of[i].high));
        map.of[i] = count;
    }
    return simplified(setting, map);
}

MapCount map_count_compose(Setting setting, MapCount outer, MapCount inner) {
    if (is_identity(outer) || is_identity(inner))
        return is_identity(outer) ? inner : outer;
    bool apart = at_most_one(setting, outer.of[COUNT_IN_ROW]) ||
                 at_most_one(setting, inner.of[COUNT_IN_COLUMN]);
    MapCount map = compose_counts(setting, outer, inner, apart);
    if (apart)
        map.reached = reached_by_either(
            setting, map.reached,
            reached_by_either(setting, passed_on(setting, outer, COUNT_IN_COLUMN, inner),
                              passed_on(setting, inner, COUNT_IN_ROW, outer)));
    return map;
}

MapCount map_count_compose_over(Setting setting, IndexRange range, MapCount each) {
    Algebra *algebra = setting.algebra;
    MapCount map = operand_at(setting, range, each, 0);
    slong count = few_operands(setting, range);
    for (slong i = 1; i < count; i++)
        map = map_count_compose(setting, map, operand_at(setting, range, each, i));
    if (count > 0 || is_identity(each))
        return map;
    map = map_count_unknown(setting, map.rows,
                            formula_replace(algebra, each.columns, range.index, range.high));
    for (size_t i = COUNT_IN_ROW; i <= COUNT_IN_COLUMN; i++) {
        Bracket line = bracket_simplify(setting, bracket_hull_over(setting, range, each.of[i]));
        Bracket lines = bracket_exactly(i == COUNT_IN_ROW ? map.rows : map.columns);
        if (!at_most_one(setting, line))
            continue;
        map.of[i] = line;
        map.of[COUNT_WEIGHTS] = bracket_multiply(setting, line, lines);
    }
    if (formula_is_zero(each.of[COUNT_BIASES].high))
        map.of[COUNT_BIASES] = each.of[COUNT_BIASES];
    return simplified(setting, map);
}
