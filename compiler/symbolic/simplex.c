// A dictionary: each basic variable is a row over the nonbasic ones, which are all zero. The
// variables are the unknowns, which are free, and a slack for each inequality, which may not be
// negative. A strict inequality gives up an infinitesimal. Bland's rule picks the pivots.
#include "symbolic/simplex.h"

enum { CONSTANT, INFINITESIMAL, FIRST_COLUMN }; // the cells of a row

typedef struct {
    bool slack;
    GArray *row;  // of fmpq; NULL if it is nonbasic
    guint column; // if it is nonbasic
    guint number;
    fmpq value;    // of an unknown
    GArray *terms; // of a slack
    bool strict;
} Variable;

struct Simplex {
    GPtrArray *unknowns, *slacks;
    GPtrArray *basic, *columns; // the first columns are NULL
    int64_t *steps;
};

static fmpq *cell(const GArray *row, guint column) {
    return &g_array_index(row, fmpq, column);
}

static void clear_cell(gpointer value) {
    fmpq_clear(value);
}

static void widen(GArray *row, guint width) {
    while (row->len < width)
        g_array_append_vals(row, &(fmpq){0, 1}, 1);
}

static GArray *new_row(guint width) {
    GArray *row = g_array_sized_new(FALSE, FALSE, sizeof(fmpq), width);
    g_array_set_clear_func(row, clear_cell);
    widen(row, width);
    return row;
}

static void free_variable(gpointer data) {
    Variable *variable = data;
    g_clear_pointer(&variable->row, g_array_unref);
    g_clear_pointer(&variable->terms, g_array_unref);
    fmpq_clear(&variable->value);
    g_free(variable);
}

Simplex *simplex_new(int64_t *steps) {
    Simplex *simplex = g_new(Simplex, 1);
    *simplex = (Simplex){g_ptr_array_new_with_free_func(free_variable),
                         g_ptr_array_new_with_free_func(free_variable), g_ptr_array_new(),
                         g_ptr_array_new(), NULL};
    simplex->steps = steps;
    g_ptr_array_set_size(simplex->columns, FIRST_COLUMN);
    return simplex;
}

void simplex_free(Simplex *simplex) {
    g_ptr_array_unref(simplex->unknowns);
    g_ptr_array_unref(simplex->slacks);
    g_ptr_array_unref(simplex->basic);
    g_ptr_array_unref(simplex->columns);
    g_free(simplex);
}

static Variable *add_variable(GPtrArray *list) {
    Variable *variable = g_new(Variable, 1);
    *variable = (Variable){.number = list->len, .value = {0, 1}};
    g_ptr_array_add(list, variable);
    return variable;
}

guint simplex_add_unknown(Simplex *simplex) {
    Variable *unknown = add_variable(simplex->unknowns);
    unknown->column = simplex->columns->len;
    g_ptr_array_add(simplex->columns, unknown);
    for (guint i = 0; i < simplex->basic->len; i++)
        widen(((Variable *)simplex->basic->pdata[i])->row, simplex->columns->len);
    *simplex->steps -= simplex->basic->len;
    return unknown->number;
}

static void add_multiple(Simplex *simplex, GArray *row, const fmpq *factor, const GArray *other) {
    enum { ZEROS_A_STEP = 16, STEPS_A_LIMB = 4 };
    int64_t steps = 1 + row->len / ZEROS_A_STEP;
    for (guint j = 0; j < row->len; j++) {
        if (*fmpq_numref(cell(other, j)) == 0)
            continue;
        fmpq *sum = cell(row, j);
        fmpq_addmul(sum, factor, cell(other, j));
        bool small = !COEFF_IS_MPZ(*fmpq_numref(sum)) && !COEFF_IS_MPZ(*fmpq_denref(sum));
        int64_t limbs = small ? 0 : fmpz_size(fmpq_numref(sum)) + fmpz_size(fmpq_denref(sum));
        steps += 1 + limbs * (STEPS_A_LIMB + limbs / 16);
    }
    *simplex->steps -= steps;
}

void simplex_push(Simplex *simplex, const SimplexTerm *terms, size_t count, bool strict) {
    Variable *slack = add_variable(simplex->slacks);
    slack->slack = true;
    slack->strict = strict;
    slack->terms = g_array_new(FALSE, FALSE, sizeof *terms);
    g_array_append_vals(slack->terms, terms, count);
    slack->row = new_row(simplex->columns->len);
    fmpq_set_si(cell(slack->row, INFINITESIMAL), -(slong)strict, 1);
    for (size_t i = 0; i < count; i++) {
        const Variable *unknown =
            terms[i].unknown == SIMPLEX_ONE ? NULL : simplex->unknowns->pdata[terms[i].unknown];
        if (unknown && unknown->row) {
            add_multiple(simplex, slack->row, terms[i].coefficient, unknown->row);
        } else {
            fmpq *sum = cell(slack->row, unknown ? unknown->column : CONSTANT);
            fmpq_add(sum, sum, terms[i].coefficient);
        }
    }
    *simplex->steps -= (int64_t)count + slack->row->len / 4;
    g_ptr_array_add(simplex->basic, slack);
}

// Solves the row of `leaving` for the variable of `column`, and puts that into the other rows.
static void pivot(Simplex *simplex, Variable *leaving, guint column) {
    Variable *entering = simplex->columns->pdata[column];
    g_autoptr(GArray) old = g_steal_pointer(&leaving->row);
    g_auto(Rational) factor = RATIONAL_ZERO;
    fmpq_inv(factor, cell(old, column));
    fmpq_neg(factor, factor);
    fmpq_set_si(cell(old, column), -1, 1);
    entering->row = new_row(old->len);
    add_multiple(simplex, entering->row, factor, old);
    leaving->column = column;
    simplex->columns->pdata[column] = leaving;
    *simplex->steps -= simplex->basic->len / 2;
    for (guint i = 0; i < simplex->basic->len; i++) {
        Variable *other = simplex->basic->pdata[i];
        if (other == leaving) {
            simplex->basic->pdata[i] = entering;
        } else if (!fmpq_is_zero(cell(other->row, column))) {
            fmpq_zero(factor);
            fmpq_swap(factor, cell(other->row, column));
            add_multiple(simplex, other->row, factor, entering->row);
        }
    }
}

void simplex_pop(Simplex *simplex) {
    Variable *slack = simplex->slacks->pdata[simplex->slacks->len - 1], *leaving = NULL;
    for (guint i = 0; !slack->row && i < simplex->basic->len; i++) {
        Variable *other = simplex->basic->pdata[i];
        if (!fmpq_is_zero(cell(other->row, slack->column)) && (!leaving || other->slack))
            leaving = other;
    }
    if (leaving)
        pivot(simplex, leaving, slack->column);
    g_ptr_array_remove(simplex->basic, slack);
    g_ptr_array_set_size(simplex->slacks, (gint)simplex->slacks->len - 1);
}

static bool is_negative(const GArray *row) {
    int sign = fmpq_sgn(cell(row, CONSTANT));
    return sign < 0 || (sign == 0 && fmpq_sgn(cell(row, INFINITESIMAL)) < 0);
}

// A column whose variable can move so as to raise the row, an unknown if possible; or 0.
static guint raising_column(const Simplex *simplex, const GArray *row) {
    const Variable *best = NULL;
    for (guint j = FIRST_COLUMN; j < row->len; j++) {
        const Variable *variable = simplex->columns->pdata[j];
        int sign = fmpq_sgn(cell(row, j));
        if (sign != 0 && !variable->slack)
            return j;
        if (sign > 0 && (!best || variable->number < best->number))
            best = variable;
    }
    return best ? best->column : 0;
}

// Whether the multiples of inequalities that the row stands for add up to an absurdity.
static bool is_contradiction(Simplex *simplex, const Variable *stuck, GArray *culprits) {
    g_autoptr(GArray) total = new_row(simplex->unknowns->len + 1);
    g_auto(Rational) multiplier = RATIONAL_ZERO;
    bool strict = false;
    g_array_set_size(culprits, 0);
    for (guint i = 0; i < simplex->slacks->len; i++) {
        const Variable *slack = simplex->slacks->pdata[i];
        fmpq_set_si(multiplier, slack == stuck, 1);
        if (!slack->row)
            fmpq_neg(multiplier, cell(stuck->row, slack->column));
        if (fmpq_sgn(multiplier) <= 0)
            continue;
        g_array_append_val(culprits, i);
        strict |= slack->strict;
        *simplex->steps -= slack->terms->len;
        for (guint k = 0; k < slack->terms->len; k++) {
            SimplexTerm term = g_array_index(slack->terms, SimplexTerm, k);
            fmpq_addmul(cell(total, term.unknown + 1), multiplier, term.coefficient);
        }
    }
    for (guint j = 1; j < total->len; j++)
        if (!fmpq_is_zero(cell(total, j)))
            return false;
    return fmpq_sgn(cell(total, 0)) < (int)strict;
}

// Gives the infinitesimal a value so small that no slack turns negative.
static void find_point(Simplex *simplex) {
    g_auto(Rational) small = {{1, 1}};
    g_auto(Rational) room = RATIONAL_ZERO;
    for (guint i = 0; i < simplex->slacks->len; i++) {
        const GArray *row = ((const Variable *)simplex->slacks->pdata[i])->row;
        if (!row || fmpq_sgn(cell(row, INFINITESIMAL)) >= 0)
            continue;
        fmpq_div(room, cell(row, CONSTANT), cell(row, INFINITESIMAL));
        fmpq_neg(room, room);
        if (fmpq_cmp(room, small) < 0)
            fmpq_swap(small, room);
    }
    for (guint i = 0; i < simplex->unknowns->len; i++) {
        Variable *unknown = simplex->unknowns->pdata[i];
        fmpq_set_si(room, 0, 1);
        if (unknown->row) {
            fmpq_set(room, cell(unknown->row, CONSTANT));
            fmpq_addmul(room, small, cell(unknown->row, INFINITESIMAL));
        }
        fmpq_set(&unknown->value, room);
    }
    *simplex->steps -= simplex->unknowns->len;
}

SimplexAnswer simplex_check(Simplex *simplex, GArray *culprits) {
    while (*simplex->steps > 0) {
        Variable *broken = NULL;
        for (guint i = 0; !broken && i < simplex->slacks->len; i++) {
            Variable *slack = simplex->slacks->pdata[i];
            broken = slack->row && is_negative(slack->row) ? slack : NULL;
        }
        *simplex->steps -= 1 + (simplex->slacks->len + simplex->columns->len) / 4;
        if (!broken) {
            find_point(simplex);
            return SIMPLEX_FEASIBLE;
        }
        guint column = raising_column(simplex, broken->row);
        if (!column)
            return is_contradiction(simplex, broken, culprits) ? SIMPLEX_INFEASIBLE
                                                               : SIMPLEX_UNSETTLED;
        pivot(simplex, broken, column);
    }
    return SIMPLEX_UNSETTLED;
}

const fmpq *simplex_value(const Simplex *simplex, guint unknown) {
    return &((const Variable *)simplex->unknowns->pdata[unknown])->value;
}

const fmpq *simplex_slope(const Simplex *simplex, guint unknown, guint inequality) {
    const GArray *row = ((const Variable *)simplex->unknowns->pdata[unknown])->row;
    const Variable *slack = simplex->slacks->pdata[inequality];
    return row && !slack->row && !fmpq_is_zero(cell(row, slack->column)) ? cell(row, slack->column)
                                                                         : NULL;
}
