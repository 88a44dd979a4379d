// Arithmetic on sets of signs, which is exact on rational numbers.
#include "term/pattern.h"

#include "symbolic/algebra.h"
#include "symbolic/interval.h"
#include "symbolic/prove.h"
#include "term/limits.h"

enum { ANY_SIGN = SIGN_NEGATIVE | SIGN_ZERO | SIGN_POSITIVE, VALUE_MAX_BITS = 1024 };

static PatternEntry entry_of_number(const Formula *number) {
    return (PatternEntry){1U << (fmpq_sgn(number->number) + 1),
                          rational_bits(number->number) <= VALUE_MAX_BITS ? number : NULL};
}

PatternEntry pattern_entry(Setting setting, const Formula *weight) {
    Algebra *algebra = setting.algebra;
    if (weight->kind == FORMULA_NUMBER)
        return entry_of_number(weight);
    if (weight->random || weight->kind == FORMULA_UNDEFINED)
        return (PatternEntry){ANY_SIGN, NULL};
    Interval values = formula_interval(algebra, weight, setting.assumptions);
    if (interval_is_positive(values))
        return (PatternEntry){SIGN_POSITIVE, NULL};
    if (interval_is_positive(
            formula_interval(algebra, formula_negate(algebra, weight), setting.assumptions)))
        return (PatternEntry){SIGN_NEGATIVE, NULL};
    const Formula *vanishes = formula_simplify(
        algebra, formula_equal(algebra, weight, algebra->zero), setting.assumptions);
    if (vanishes->kind == FORMULA_TRUE)
        return entry_of_number(algebra->zero);
    return (PatternEntry){vanishes->kind == FORMULA_FALSE ? ANY_SIGN & ~SIGN_ZERO : ANY_SIGN, NULL};
}

static PatternEntry entry_multiply(Algebra *algebra, PatternEntry a, PatternEntry b) {
    if (a.signs == SIGN_ZERO || b.signs == SIGN_ZERO)
        return a.signs == SIGN_ZERO ? a : b;
    if (a.value && b.value)
        return entry_of_number(formula_multiply(algebra, a.value, b.value));
    unsigned flipped = (b.signs & SIGN_NEGATIVE) << 2 | (b.signs & SIGN_POSITIVE) >> 2;
    return (PatternEntry){(a.signs & SIGN_ZERO) | (b.signs & SIGN_ZERO) |
                              (a.signs & SIGN_POSITIVE ? b.signs : 0) |
                              (a.signs & SIGN_NEGATIVE ? flipped : 0),
                          NULL};
}

static PatternEntry entry_add(Algebra *algebra, PatternEntry a, PatternEntry b) {
    if (a.signs == SIGN_ZERO || b.signs == SIGN_ZERO)
        return a.signs == SIGN_ZERO ? b : a;
    if (a.value && b.value)
        return entry_of_number(formula_add(algebra, a.value, b.value));
    unsigned strict = (a.signs | b.signs) & ~(unsigned)SIGN_ZERO;
    bool may_cancel = strict == (SIGN_NEGATIVE | SIGN_POSITIVE);
    return (PatternEntry){may_cancel ? ANY_SIGN : strict | (a.signs & b.signs), NULL};
}

static PatternEntry *entry_at(MapPattern *pattern, size_t row, size_t column) {
    return &pattern->entries[row * (pattern->columns + 1) + column];
}

static MapPattern *pattern_of_zeros(Setting setting, size_t rows, size_t columns) {
    if (rows > PATTERN_MAX_ENTRIES || columns > PATTERN_MAX_ENTRIES ||
        rows * (columns + 1) > PATTERN_MAX_ENTRIES)
        return NULL;
    size_t count = rows * (columns + 1);
    MapPattern *pattern = arena_alloc(algebra_arena(setting.algebra), 1,
                                      sizeof(MapPattern) + count * sizeof(PatternEntry));
    *pattern = (MapPattern){rows, columns};
    for (size_t i = 0; i < count; i++)
        pattern->entries[i] = (PatternEntry){SIGN_ZERO, setting.algebra->zero};
    return pattern;
}

const MapPattern *pattern_identity(Setting setting) {
    MapPattern *pattern = pattern_of_zeros(setting, 1, 1);
    pattern->entries[0] = entry_of_number(setting.algebra->one);
    return pattern;
}

static const Formula *written_entry(Algebra *algebra, const Term *term, const MapPattern *pattern,
                                    size_t row, size_t column) {
    bool bias = column == pattern->columns;
    if (term->kind == TERM_MATRIX)
        return term
            ->formulas[bias ? pattern->rows * column + row : row * pattern->columns + column];
    const Formula *place[] = {formula_integer(algebra, (slong)row + 1),
                              formula_integer(algebra, (slong)column + 1)};
    return formula_substitute(algebra, term->formulas[2 + bias], term->formulas, place, 2);
}

const MapPattern *pattern_of_term(Setting setting, const Term *term) {
    slong rows = 0, columns = 0;
    if (!formula_get_integer(term->outputs, &rows) ||
        !formula_get_integer(term->inputs, &columns) || rows < 1 || columns < 1)
        return NULL;
    MapPattern *pattern = pattern_of_zeros(setting, rows, columns);
    for (size_t row = 0; pattern && row < pattern->rows; row++)
        for (size_t column = 0; column <= pattern->columns; column++)
            *entry_at(pattern, row, column) =
                pattern_entry(setting, written_entry(setting.algebra, term, pattern, row, column));
    return pattern;
}

const MapPattern *pattern_of_affine(Setting setting, const Affine *map) {
    MapPattern *pattern = pattern_of_zeros(setting, map->rows, map->columns);
    for (size_t row = 0; pattern && row < map->rows; row++) {
        for (size_t k = map->row_start[row]; k < map->row_start[row + 1]; k++)
            *entry_at(pattern, row, map->column[k]) =
                entry_of_number(formula_number(setting.algebra, map->weight + k));
        *entry_at(pattern, row, map->columns) =
            entry_of_number(formula_number(setting.algebra, map->bias + row));
    }
    return pattern;
}

const MapPattern *pattern_scale(Setting setting, const MapPattern *pattern, PatternEntry factor) {
    MapPattern *scaled =
        pattern ? pattern_of_zeros(setting, pattern->rows, pattern->columns) : NULL;
    for (size_t i = 0; scaled && i < scaled->rows * (scaled->columns + 1); i++)
        scaled->entries[i] = entry_multiply(setting.algebra, factor, pattern->entries[i]);
    return scaled;
}

static void add_block(Algebra *algebra, MapPattern *whole, const MapPattern *block, size_t top,
                      size_t left) {
    for (size_t row = 0; row < block->rows; row++) {
        for (size_t column = 0; column <= block->columns; column++) {
            PatternEntry *entry = entry_at(
                whole, top + row, column == block->columns ? whole->columns : left + column);
            *entry = entry_add(algebra, *entry, pattern_at(block, row, column));
        }
    }
}

const MapPattern *pattern_join(Setting setting, const MapPattern *a, const MapPattern *b,
                               MapSharing sharing) {
    if (!a || !b || (sharing & SHARE_ROWS && a->rows != b->rows) ||
        (sharing & SHARE_COLUMNS && a->columns != b->columns))
        return NULL;
    size_t top = sharing & SHARE_ROWS ? 0 : a->rows;
    size_t left = sharing & SHARE_COLUMNS ? 0 : a->columns;
    MapPattern *whole = pattern_of_zeros(setting, top + b->rows, left + b->columns);
    if (whole) {
        add_block(setting.algebra, whole, a, 0, 0);
        add_block(setting.algebra, whole, b, top, left);
    }
    return whole;
}

const MapPattern *pattern_copies(Setting setting, const MapPattern *pattern, size_t copies) {
    if (!pattern || copies == 1)
        return pattern;
    MapPattern *whole =
        copies > 0 && copies <= PATTERN_MAX_ENTRIES
            ? pattern_of_zeros(setting, copies * pattern->rows, copies * pattern->columns)
            : NULL;
    for (size_t i = 0; whole && i < copies; i++)
        add_block(setting.algebra, whole, pattern, i * pattern->rows, i * pattern->columns);
    return whole;
}

const MapPattern *pattern_compose(Setting setting, const MapPattern *outer,
                                  const MapPattern *inner) {
    Algebra *algebra = setting.algebra;
    MapPattern *product =
        outer && inner ? pattern_of_zeros(setting, outer->rows, inner->columns) : NULL;
    for (size_t row = 0; product && row < outer->rows; row++) {
        *entry_at(product, row, inner->columns) = pattern_at(outer, row, outer->columns);
        for (size_t k = 0; k < outer->columns; k++) {
            PatternEntry factor = pattern_at(outer, row, k);
            for (size_t column = 0; factor.signs != SIGN_ZERO && column <= inner->columns;
                 column++) {
                PatternEntry *entry = entry_at(product, row, column);
                *entry = entry_add(algebra, *entry,
                                   entry_multiply(algebra, factor, pattern_at(inner, k, column)));
            }
        }
    }
    return product;
}

bool pattern_equal(const MapPattern *a, const MapPattern *b) {
    bool equal = a && b && a->rows == b->rows && a->columns == b->columns;
    for (size_t i = 0; equal && i < a->rows * (a->columns + 1); i++)
        equal = a->entries[i].signs == b->entries[i].signs &&
                a->entries[i].value == b->entries[i].value;
    return equal;
}
