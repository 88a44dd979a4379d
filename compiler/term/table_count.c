// The nonzeros of a matrix that is a formula in its row and column. The conditions under which an
// entry is not zero are summed over both. Where that sum does not close, each condition is read as
// linear bounds on the index, which leave room for only so many entries in a row or column.
#include "symbolic/algebra.h"
#include "symbolic/interval.h"
#include "symbolic/prove.h"
#include "term/map_count.h"

enum { MAX_NESTING = 6 };

// Conditions under which an entry is surely not zero, and under which it may not be.
typedef struct {
    const Formula *surely, *maybe;
} Presence;

static Presence presence_of(Setting setting, const Formula *entry, int nesting) {
    Algebra *algebra = setting.algebra;
    bool product = entry->kind == FORMULA_MULTIPLY;
    if (nesting > 0 && entry->kind == FORMULA_IF && !entry->args[0]->random) {
        Presence either = {algebra->falsehood, algebra->falsehood};
        for (size_t i = 1; i <= 2; i++) {
            const Formula *taken = i == 1 ? entry->args[0] : formula_not(algebra, entry->args[0]);
            Presence branch =
                presence_of(setting_where(setting, taken), entry->args[i], nesting - 1);
            either.surely =
                formula_or(algebra, either.surely, formula_and(algebra, taken, branch.surely));
            either.maybe =
                formula_or(algebra, either.maybe, formula_and(algebra, taken, branch.maybe));
        }
        return either;
    }
    unsigned signs = pattern_entry(setting, entry).signs;
    Presence whole = {formula_bool(algebra, !(signs & SIGN_ZERO)),
                      formula_bool(algebra, signs != SIGN_ZERO)};
    if (whole.surely == whole.maybe || nesting == 0 || !entry->forked ||
        (!product && entry->kind != FORMULA_ADD))
        return whole;
    whole.surely = whole.maybe = formula_bool(algebra, product);
    for (size_t i = 0; i < entry->count; i++) {
        Presence part = presence_of(setting, entry->args[i], nesting - 1);
        whole.surely = formula_and(algebra, whole.surely, part.surely);
        whole.maybe = (product ? formula_and : formula_or)(algebra, whole.maybe, part.maybe);
    }
    return whole;
}

// slope * index + rest is positive, or if not `strict` at least 0.
typedef struct {
    const Formula *slope, *rest;
    bool strict;
} HalfLine;

// Adds half-lines that hold all the indices at which `x` is positive, or at least 0.
static void add_half_lines(Algebra *algebra, const Formula *x, bool strict, const Formula *index,
                           GArray *found) {
    HalfLine line = {.strict = strict};
    if (split_linear(algebra, x, index, &line.slope, &line.rest)) {
        g_array_append_val(found, line);
        return;
    }
    Operands terms = operands_of(FORMULA_ADD, &x);
    for (size_t i = 0; i < terms.count && x->height <= 2 * MAX_NESTING; i++) {
        const Formula *atom = monomial_part(algebra, terms.items[i]);
        const Formula *factor = coefficient_part(algebra, terms.items[i]);
        bool subtracted = fmpq_sgn(factor->number) < 0;
        bool rounded = atom->kind == FORMULA_FLOOR || atom->kind == FORMULA_CEIL;
        if (!formula_depends_on(atom, index) ||
            !(rounded || (atom->kind == FORMULA_ABS && subtracted)))
            continue;
        const Formula *rest = formula_subtract(algebra, x, terms.items[i]);
        const Formula *inner = formula_multiply(algebra, factor, atom->args[0]);
        bool enlarged = rounded && (atom->kind == FORMULA_FLOOR) == subtracted;
        if (enlarged)
            rest = formula_add(algebra, rest, formula_unary(algebra, FORMULA_ABS, factor));
        add_half_lines(algebra, formula_add(algebra, rest, inner), strict || enlarged, index,
                       found);
        if (!rounded)
            add_half_lines(algebra, formula_subtract(algebra, rest, inner), strict, index, found);
        return;
    }
}

// At most how many whole numbers lie in both; NULL unless `from` is a lower bound and `to` an
// upper.
static const Formula *room_between(Setting setting, HalfLine from, HalfLine to) {
    Algebra *algebra = setting.algebra;
    if (!surely_positive(algebra, from.slope, setting.assumptions) ||
        !surely_positive(algebra, formula_negate(algebra, to.slope), setting.assumptions))
        return NULL;
    const Formula *gap = formula_subtract(algebra, formula_divide(algebra, from.rest, from.slope),
                                          formula_divide(algebra, to.rest, to.slope));
    return larger_of(setting, algebra->zero,
                     from.strict || to.strict
                         ? formula_unary(algebra, FORMULA_CEIL, gap)
                         : formula_offset(algebra, formula_unary(algebra, FORMULA_FLOOR, gap), 1));
}

// mod(index + a, m) == b, with a, b and m free of the index, holds once in m indices.
static const Formula *room_in_cycle(Setting setting, const Formula *x, IndexRange line) {
    Algebra *algebra = setting.algebra;
    Operands terms = operands_of(FORMULA_ADD, &x);
    for (size_t i = 0; i < terms.count; i++) {
        const Formula *atom = monomial_part(algebra, terms.items[i]), *slope = NULL, *rest = NULL;
        if (atom->kind == FORMULA_MOD && !formula_depends_on(atom->args[1], line.index) &&
            !formula_depends_on(formula_subtract(algebra, x, terms.items[i]), line.index) &&
            split_linear(algebra, atom->args[0], line.index, &slope, &rest) &&
            formula_is_number(slope) && fmpq_is_pm1(slope->number) &&
            surely_positive(algebra, atom->args[1], setting.assumptions))
            return formula_unary(algebra, FORMULA_CEIL,
                                 formula_divide(algebra, line.high, atom->args[1]));
    }
    return NULL;
}

// At most how many indices of a line meet the condition; NULL if all may.
static const Formula *room_for(Setting setting, const Formula *condition, IndexRange line) {
    Algebra *algebra = setting.algebra;
    if (condition->kind == FORMULA_OR || condition->kind == FORMULA_FALSE) {
        const Formula *total = algebra->zero;
        for (size_t i = 0; total && i < condition->count; i++) {
            const Formula *room = room_for(setting, condition->args[i], line);
            total = room ? formula_add(algebra, total, room) : NULL;
        }
        return total;
    }
    g_autoptr(GArray) halves = g_array_new(FALSE, FALSE, sizeof(HalfLine));
    g_autoptr(GPtrArray) rooms = g_ptr_array_new();
    Operands parts = operands_of(FORMULA_AND, &condition);
    for (size_t i = 0; i < parts.count; i++) {
        const Formula *part = parts.items[i], *room = NULL;
        if (part->kind >= FORMULA_IS_ZERO && part->kind <= FORMULA_IS_NONNEGATIVE)
            add_half_lines(algebra, part->args[0], part->kind == FORMULA_IS_POSITIVE, line.index,
                           halves);
        if (part->kind == FORMULA_IS_ZERO) {
            add_half_lines(algebra, formula_negate(algebra, part->args[0]), false, line.index,
                           halves);
            room = room_in_cycle(setting, part->args[0], line);
        }
        room = part->kind == FORMULA_OR ? room_for(setting, part, line) : room;
        if (room)
            formulas_add(rooms, room);
    }
    for (guint i = 0; i < halves->len * halves->len; i++) {
        const Formula *room =
            room_between(setting, g_array_index(halves, HalfLine, i / halves->len),
                         g_array_index(halves, HalfLine, i % halves->len));
        if (room)
            formulas_add(rooms, room);
    }
    return rooms->len ? formula_apply_list(algebra, FORMULA_MIN, rooms) : NULL;
}

// The sum if it has a closed form; else NULL.
static const Formula *closed_total(Setting setting, IndexRange range, const Formula *each) {
    Algebra *algebra = setting.algebra;
    if (!each)
        return NULL;
    // Ends that are numbers would have the terms worked out one by one.
    const Formula *end = formula_variable(algebra, "end", SORT_NAT);
    const Formula *total =
        formula_over(algebra, FORMULA_SUM_OVER, (IndexRange){range.index, range.low, end}, each);
    if (total->binders || total->kind == FORMULA_UNDEFINED)
        return NULL;
    return formula_simplify(algebra, formula_replace(algebra, total, end, range.high),
                            setting.assumptions);
}

// How many indices of a line meet the condition; NULL if that has no closed form.
static const Formula *count_in_line(Setting setting, const Formula *condition, IndexRange line) {
    Algebra *algebra = setting.algebra;
    const Formula *slope = NULL, *rest = NULL;
    if (condition->kind == FORMULA_IS_ZERO &&
        split_linear(algebra, condition->args[0], line.index, &slope, &rest) &&
        formula_is_number(slope) && !formula_is_zero(slope)) {
        const Formula *place = formula_negate(algebra, formula_divide(algebra, rest, slope));
        const Formula *met = formula_and(algebra, formula_is_whole(algebra, place),
                                         formula_between(algebra, line.low, place, line.high));
        return formula_simplify(algebra, formula_if(algebra, met, algebra->one, algebra->zero),
                                setting.assumptions);
    }
    return closed_total(setting, line, formula_if(algebra, condition, algebra->one, algebra->zero));
}

// The count in any one of the `lines`, and in *total the count in all of them.
static Bracket count_lines(Setting setting, Presence presence, IndexRange lines, IndexRange line,
                           Bracket *total) {
    Algebra *algebra = setting.algebra;
    Setting inside = setting_where(setting, formula_in_range(algebra, lines));
    const Formula *most = count_in_line(inside, presence.maybe, line);
    const Formula *least =
        presence.surely == presence.maybe ? most : count_in_line(inside, presence.surely, line);
    const Formula *room = room_for(inside, presence.maybe, line);
    Bracket any = bracket_hull_over(
        setting, lines, (Bracket){least ? least : algebra->zero, most && !room ? most : line.high});
    if (room)
        any.high = bracket_hull_over(setting, lines, bracket_up_to(setting, room)).high;
    any = bracket_simplify(setting, bracket_cap(setting, any, line.high));
    *total = bracket_multiply(setting, any, bracket_exactly(lines.high));
    const Formula *high = closed_total(setting, lines, most);
    const Formula *low = least == most ? high : closed_total(setting, lines, least);
    *total = (Bracket){low ? low : total->low, high ? high : total->high};
    return any;
}

MapCount map_count_of_table(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    IndexRange rows = {term->formulas[0], algebra->one, term->outputs};
    IndexRange columns = {term->formulas[1], algebra->one, term->inputs};
    Setting in_row = setting_where(setting, formula_in_range(algebra, rows));
    Presence weight = presence_of(setting_where(in_row, formula_in_range(algebra, columns)),
                                  term->formulas[2], MAX_NESTING);
    Presence bias = presence_of(in_row, term->formulas[3], MAX_NESTING);

    MapCount map = {term->outputs, .columns = term->inputs};
    Bracket by_rows, by_columns;
    map.of[COUNT_IN_ROW] = count_lines(setting, weight, rows, columns, &by_rows);
    map.of[COUNT_IN_COLUMN] = count_lines(setting, weight, columns, rows, &by_columns);
    map.of[COUNT_WEIGHTS] =
        by_rows.low == by_rows.high ? by_rows
        : by_columns.low == by_columns.high
            ? by_columns
            : bracket_cap(setting,
                          (Bracket){larger_of(setting, by_rows.low, by_columns.low), by_rows.high},
                          by_columns.high);
    const Formula *least = count_in_line(setting, bias.surely, rows);
    const Formula *most = count_in_line(setting, bias.maybe, rows);
    map.of[COUNT_BIASES] = (Bracket){least ? least : algebra->zero, most ? most : rows.high};
    return map;
}
