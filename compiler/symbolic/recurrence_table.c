// A recurrence is run at a level that is a number, with whatever else is free left free.
#include "symbolic/algebra.h"
#include "symbolic/print.h"
#include "symbolic/prove.h"
#include "symbolic/recurrence.h"
#include "symbolic/rewrite.h"

enum {
    TABLE_MAX_VALUES = 1200,
    TABLE_MAX_FORMULAS = 60000, // made while its values are worked out
    VALUE_MAX_BYTES = 1000,     // as it is printed
    TABLE_MAX_NESTING = 100,
    FIRST_LEVEL_MAX = 8,
    PROBED_LEVEL = 12, // at which calls that halve differ from those that step
};

struct RecurrenceTable {
    Algebra *algebra;
    const Recurrence *recurrence;
    GHashTable *values; // by call
    size_t formulas, nesting;
    slong level; // of the call being worked out
    bool steps;  // some call went down by only a little
};

RecurrenceTable *recurrence_table_new(Algebra *algebra, const Recurrence *recurrence) {
    RecurrenceTable table = {algebra, recurrence,
                             .values = arena_hash_table(algebra->arena, NULL, NULL)};
    return arena_copy(algebra->arena, &table, 1, sizeof table);
}

static const Formula *at_call(const RecurrenceTable *table, const Formula *x, const Formula *call) {
    const Recurrence *recurrence = table->recurrence;
    return formula_substitute(table->algebra, x, recurrence->formals, call->args + 1,
                              recurrence->count);
}

static const Formula *value_of_call(void *data, const Formula *call);

static const Formula *value_anew(RecurrenceTable *table, const Formula *call) {
    Algebra *algebra = table->algebra;
    const Recurrence *recurrence = table->recurrence;
    const Formula *count = formula_subtract(algebra, recurrence->counter, recurrence->origin);
    const Formula *known = at_call(table, recurrence->assumptions, call);
    slong level = 0, outer = table->level;
    if (!formula_get_integer(at_call(table, count, call), &level) || known == algebra->falsehood ||
        known->kind == FORMULA_UNDEFINED || table->nesting == TABLE_MAX_NESTING ||
        table->formulas > TABLE_MAX_FORMULAS || g_hash_table_size(table->values) > TABLE_MAX_VALUES)
        return formula_undefined(algebra, "the recurrence has no value here");
    table->steps |= table->nesting > 0 && outer >= PROBED_LEVEL && 3 * level > 2 * outer;
    uint32_t start = algebra->next_id;
    size_t formulas = table->formulas;
    const Formula *step = formula_simplify(algebra, at_call(table, recurrence->step, call), known);
    table->formulas += algebra->next_id - start;
    table->level = level;
    table->nesting++;
    const Formula *value = formula_rewrite(algebra, step, value_of_call, table);
    table->nesting--;
    table->level = outer;
    value = formula_simplify(algebra, value, known);
    table->formulas = formulas + (algebra->next_id - start);
    return formula_text_length(algebra, value, VALUE_MAX_BYTES) < VALUE_MAX_BYTES
               ? value
               : formula_undefined(algebra, "the recurrence has no short value here");
}

static const Formula *value_of_call(void *data, const Formula *call) {
    RecurrenceTable *table = data;
    if (call->kind != FORMULA_CALL || call->args[0] != table->recurrence->head)
        return call->opaque ? NULL : call;
    const Formula *value = g_hash_table_lookup(table->values, call);
    if (!value) {
        value = value_anew(table, call);
        g_hash_table_insert(table->values, (gpointer)call, (gpointer)value);
    }
    return value;
}

const Formula *recurrence_at_level(RecurrenceTable *table, const Formula *formula, slong level) {
    const Recurrence *recurrence = table->recurrence;
    return formula_replace(table->algebra, formula, recurrence->counter,
                           formula_offset(table->algebra, recurrence->origin, level));
}

const Formula *recurrence_value(RecurrenceTable *table, slong level) {
    const Recurrence *recurrence = table->recurrence;
    const Formula *call = formula_call(table->algebra, SORT_REAL, recurrence->head,
                                       recurrence->formals, recurrence->count);
    const Formula *value = value_of_call(table, recurrence_at_level(table, call, level));
    return value->kind == FORMULA_UNDEFINED ? NULL : value;
}

slong recurrence_first_level(RecurrenceTable *table) {
    for (slong level = 0; level <= FIRST_LEVEL_MAX; level++)
        if (recurrence_value(table, level))
            return level;
    return -1;
}

const Formula *recurrence_from_level(RecurrenceTable *table, slong level, const Formula *formula) {
    Algebra *algebra = table->algebra;
    const Recurrence *recurrence = table->recurrence;
    for (slong first = recurrence_first_level(table); level-- > first;) {
        const Formula *value = recurrence_value(table, level);
        if (!value)
            return NULL;
        const Formula *top = formula_offset(algebra, recurrence->origin, level);
        formula =
            formula_if(algebra, formula_at_most(algebra, recurrence->counter, top), value, formula);
    }
    return formula;
}

bool recurrence_halves(RecurrenceTable *table) {
    for (slong level = 0; level <= PROBED_LEVEL + 1; level++)
        recurrence_value(table, level);
    return !table->steps;
}

typedef struct {
    const Formula *head;
    bool found;
} HeadSearch;

static const Formula *notice_head(void *data, const Formula *part) {
    HeadSearch *search = data;
    search->found |= part == search->head;
    return search->found || !part->opaque ? part : NULL;
}

bool recurrence_occurs(Algebra *algebra, const Recurrence *recurrence, const Formula *formula) {
    HeadSearch search = {recurrence->head, false};
    formula_rewrite(algebra, formula, notice_head, &search);
    return search.found;
}
