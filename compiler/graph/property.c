// A condition is multiplied out, one choice at a time, and dropped where its box becomes empty.
#include "graph/property.h"

#include "support/error.h"

enum { MOST_CHOICES = 1000, TRUSTED_BITS = 200 };

PropertyCondition property_compare(Arena *arena, LinearForm left, LinearForm right, bool strict) {
    g_auto(LinearSum) sum = LINEAR_SUM_ZERO;
    linear_sum_add(&sum, EXACT_ONE, left);
    linear_sum_add(&sum, EXACT_MINUS_ONE, right);
    return (PropertyCondition){PROPERTY_ATOM, .atom = {linear_sum_take(&sum, arena), strict}};
}

PropertyCondition property_join(Arena *arena, PropertyConnective kind,
                                const PropertyCondition *parts, size_t count) {
    if (count == 1)
        return parts[0];
    return (PropertyCondition){kind, .count = count,
                               arena_copy(arena, parts, count, sizeof *parts)};
}

PropertyCondition property_negate(Arena *arena, PropertyCondition condition) {
    if (condition.kind == PROPERTY_ATOM)
        return property_compare(arena, linear_form_constant(EXACT_ZERO), condition.atom.form,
                                !condition.atom.strict);
    PropertyCondition *parts = ARENA_NEW(arena, PropertyCondition, condition.count);
    for (size_t i = 0; i < condition.count; i++)
        parts[i] = property_negate(arena, condition.parts[i]);
    return (PropertyCondition){condition.kind == PROPERTY_ALL ? PROPERTY_ANY : PROPERTY_ALL,
                               .count = condition.count, parts};
}

typedef struct {
    Arena *arena;
    size_t inputs, work;
    GArray *hazards;
    GArray *inequalities; // of the hazard at hand
    GPtrArray *choices;   // the disjunctions that it has met
    GError **error;
} HazardList;

static bool bounds_an_input(const HazardList *expansion, LinearForm form) {
    return form.count == 1 && form.indices[0] < expansion->inputs;
}

// `box` is replaced, unless it is already another than `shared`. False if it becomes empty.
static bool narrow(HazardList *expansion, LinearForm form, const Box *shared, const Box **box) {
    Arena *arena = expansion->arena;
    if (*box == shared) {
        Box copy = {shared->count,
                    arena_copy(arena, shared->sides, shared->count, sizeof(Interval))};
        *box = arena_copy(arena, &copy, 1, sizeof copy);
        expansion->work += shared->count;
    }
    fmpq *end = arena_rationals(arena, 1);
    fmpq_div(end, form.bias, form.weights);
    fmpq_neg(end, end);
    Interval *side = (Interval *)(*box)->sides + form.indices[0];
    *side = interval_meet(*side, fmpq_sgn(form.weights) > 0 ? interval_closed(end, NULL)
                                                            : interval_closed(NULL, end));
    return !interval_is_bounded(*side) || fmpq_cmp(side->low, side->high) <= 0;
}

// False if no point can meet it.
static bool absorb(HazardList *expansion, const PropertyCondition *condition, const Box *shared,
                   const Box **box) {
    expansion->work++;
    if (condition->kind == PROPERTY_ANY) {
        g_ptr_array_add(expansion->choices, (void *)condition);
        return condition->count > 0;
    }
    if (condition->kind == PROPERTY_ALL) {
        for (size_t i = 0; i < condition->count; i++)
            if (!absorb(expansion, condition->parts + i, shared, box))
                return false;
        return true;
    }
    PropertyInequality atom = condition->atom;
    if (atom.form.count == 0)
        return fmpq_sgn(atom.form.bias) >= atom.strict;
    if (atom.strict || !bounds_an_input(expansion, atom.form))
        g_array_append_val(expansion->inequalities, atom);
    return !bounds_an_input(expansion, atom.form) || narrow(expansion, atom.form, shared, box);
}

static bool add_hazard(HazardList *expansion, const Box *box) {
    GArray *hazards = expansion->hazards, *all = expansion->inequalities;
    bool seen = hazards->len && g_array_index(hazards, PropertyHazard, hazards->len - 1).box == box;
    for (size_t i = 0; !seen && i < box->count; i++)
        if (!interval_is_bounded(box->sides[i]))
            return FAIL(expansion->error, ERROR_INPUT, "input %zu, counted from 0, has no %s bound",
                        i, box->sides[i].low ? "upper" : "lower");
    PropertyHazard hazard = {
        box, all->len,
        arena_copy(expansion->arena, all->data, all->len, sizeof(PropertyInequality))};
    g_array_append_val(hazards, hazard);
    expansion->work += all->len;
    return true;
}

// Adds `condition` to the hazard at hand, of whose choices so many have been made.
static bool expand(HazardList *expansion, const PropertyCondition *condition, const Box *box,
                   guint made) {
    if (expansion->hazards->len >= PROPERTY_MAX_HAZARDS || expansion->work > PROPERTY_MAX_WORK ||
        made > MOST_CHOICES)
        return FAIL(expansion->error, ERROR_LIMIT,
                    "multiplied out, the property is past the limit of %d cases, %d choices in "
                    "one, or %d bounds in all",
                    PROPERTY_MAX_HAZARDS, MOST_CHOICES, PROPERTY_MAX_WORK);
    guint inequalities = expansion->inequalities->len, choices = expansion->choices->len;
    bool possible = absorb(expansion, condition, box, &box), fine = true;
    if (possible && made == expansion->choices->len) {
        fine = add_hazard(expansion, box);
    } else if (possible) {
        const PropertyCondition *choice = expansion->choices->pdata[made];
        for (size_t i = 0; fine && i < choice->count; i++)
            fine = expand(expansion, choice->parts + i, box, made + 1);
    }
    g_array_set_size(expansion->inequalities, inequalities);
    g_ptr_array_set_size(expansion->choices, (gint)choices);
    return fine;
}

const Property *property_avoiding(Arena *arena, PropertyCondition unsafe, size_t inputs,
                                  const Interval *sides, GError **error) {
    HazardList expansion = {arena,
                            inputs,
                            0,
                            arena_array(arena, sizeof(PropertyHazard)),
                            arena_array(arena, sizeof(PropertyInequality)),
                            arena_pointer_array(arena),
                            error};
    if (!expand(&expansion, &unsafe, arena_copy(arena, &(Box){inputs, sides}, 1, sizeof(Box)), 0))
        return NULL;
    Property property = {expansion.hazards->len, (const PropertyHazard *)expansion.hazards->data};
    return arena_copy(arena, &property, 1, sizeof property);
}

const Box *property_hull(Arena *arena, const Property *property) {
    if (property->count == 0)
        return NULL;
    const Box *last = property->hazards[0].box;
    Interval *sides = arena_copy(arena, last->sides, last->count, sizeof *sides);
    for (size_t k = 1; k < property->count; last = property->hazards[k++].box)
        for (size_t i = 0; property->hazards[k].box != last && i < last->count; i++)
            sides[i] = interval_join(sides[i], property->hazards[k].box->sides[i]);
    return arena_copy(arena, &(Box){last->count, sides}, 1, sizeof(Box));
}

bool property_is_met(const PropertyHazard *hazard, const fmpq *ports) {
    g_auto(Rational) value = RATIONAL_ZERO, term = RATIONAL_ZERO;
    for (size_t k = 0; k < hazard->count; k++) {
        LinearForm form = hazard->inequalities[k].form;
        fmpq_set(value, form.bias);
        slong largest = WORD_MIN;
        for (uint32_t i = 0; i < form.count; i++) {
            fmpq_mul(term, form.weights + i, ports + form.indices[i]);
            fmpq_add(value, value, term);
            if (!fmpq_is_zero(term))
                largest = MAX(largest, rational_floor_log2(term));
        }
        if (fmpq_sgn(value) < hazard->inequalities[k].strict ||
            (fmpq_sgn(value) > 0 && rational_floor_log2(value) + TRUSTED_BITS < largest))
            return false;
    }
    return true;
}
