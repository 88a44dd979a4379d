// Counts the weights and neurons of a profile. The walk carries the width of the layer before, so
// a run that may be empty needs a case distinction only where the widths around it differ.
#include "symbolic/prove.h"
#include "term/profile.h"
#include "term/table.h"

static Tally nothing_after(Algebra *algebra, const Formula *before) {
    const Formula *zero = formula_integer(algebra, 0);
    return (Tally){before, zero, zero, zero, before, NULL};
}

static Tally choose(Algebra *algebra, const Formula *condition, Tally then, Tally otherwise) {
    return (Tally){then.before,
                   formula_if(algebra, condition, then.weights, otherwise.weights),
                   formula_if(algebra, condition, then.neurons, otherwise.neurons),
                   formula_if(algebra, condition, then.widest, otherwise.widest),
                   formula_if(algebra, condition, then.last, otherwise.last),
                   NULL};
}

// `first` once and then `again` for the rest of `times`.
static Tally tally_repeated(Algebra *algebra, Tally first, Tally again, const Formula *times) {
    const Formula *some = formula_less(algebra, formula_integer(algebra, 0), times);
    Tally total = choose(algebra, some, first, nothing_after(algebra, first.before));
    const Formula *entry = formula_subtract(algebra, first.weights, again.weights);
    total.weights = formula_add(algebra, formula_multiply(algebra, times, again.weights),
                                formula_if(algebra, some, entry, formula_integer(algebra, 0)));
    total.neurons = formula_multiply(algebra, times, first.neurons);
    return total;
}

static Tally tally_layer(Algebra *algebra, const Formula *width, const Formula *before) {
    return (Tally){before, formula_multiply(algebra, before, width), width, width, width, NULL};
}

static Tally tally_sequence(Terms *terms, const Profile *profile, const Formula *before) {
    Algebra *algebra = terms->algebra;
    Tally total = nothing_after(algebra, before);
    for (size_t i = 0; i < profile->part_count; i++) {
        const Tally *part = profile_tally(terms, profile->parts[i], total.last);
        total.weights = formula_add(algebra, total.weights, part->weights);
        total.neurons = formula_add(algebra, total.neurons, part->neurons);
        total.widest = formula_binary(algebra, FORMULA_MAX, total.widest, part->widest);
        total.last = formula_simplify(algebra, part->last, profile->assumptions);
    }
    return total;
}

// The width of the last layer that a chain has before `index`, or `before` if it has none, for a
// body whose own last width is `last` and that may be empty.
static const Formula *width_before(Algebra *algebra, const Profile *chain, const Formula *last,
                                   const Formula *index, const Formula *before) {
    IndexRange range = chain->range;
    const Formula *step = formula_integer(algebra, chain->descending ? -1 : 1);
    const Formula *start = chain->descending ? range.high : range.low;
    const Formula *none = formula_offset(algebra, formula_multiply(algebra, step, start), -1);
    IndexRange search = {formula_variable(algebra, "j", SORT_INT), range.low, range.high};
    const Formula *rank = formula_multiply(algebra, step, search.index);
    const Formula *length =
        formula_replace(algebra, chain->parts[0]->length, range.index, search.index);
    const Formula *counts =
        formula_and(algebra, formula_less(algebra, rank, formula_multiply(algebra, step, index)),
                    formula_less(algebra, formula_integer(algebra, 0), length));
    const Formula *latest =
        formula_over(algebra, FORMULA_MAX_OVER, search, formula_if(algebra, counts, rank, none));
    return formula_if(
        algebra, formula_equal(algebra, latest, none), before,
        formula_replace(algebra, last, range.index, formula_multiply(algebra, step, latest)));
}

static Tally tally_chain(Terms *terms, const Profile *chain, const Formula *before) {
    Algebra *algebra = terms->algebra;
    IndexRange range = chain->range;
    slong step = chain->descending ? -1 : 1;
    const Formula *start = chain->descending ? range.high : range.low;
    const Formula *finish = chain->descending ? range.low : range.high;
    const Formula *zero = formula_integer(algebra, 0);
    const Tally *alone = profile_tally(terms, chain->parts[0], zero);
    const Tally *fed = profile_tally(terms, chain->parts[0], formula_integer(algebra, 1));
    const Formula *first = formula_subtract(algebra, fed->weights, alone->weights);

    Tally total = {before, NULL,
                   NULL,   formula_over(algebra, FORMULA_MAX_OVER, range, alone->widest),
                   NULL,   NULL};
    if (alone->last == fed->last) { // the body is never empty
        IndexRange later = range;
        *(chain->descending ? &later.high : &later.low) = formula_offset(algebra, start, step);
        const Formula *previous = formula_replace(algebra, alone->last, range.index,
                                                  formula_offset(algebra, range.index, -step));
        total.weights = formula_add(
            algebra,
            formula_multiply(algebra, before, formula_replace(algebra, first, range.index, start)),
            formula_over(algebra, FORMULA_SUM_OVER, later,
                         formula_multiply(algebra, previous, first)));
        total.last = formula_replace(algebra, alone->last, range.index, finish);
    } else {
        const Formula *previous = width_before(algebra, chain, alone->last, range.index, before);
        total.weights = formula_over(algebra, FORMULA_SUM_OVER, range,
                                     formula_multiply(algebra, previous, first));
        total.last = width_before(algebra, chain, alone->last,
                                  formula_offset(algebra, finish, step), before);
    }
    total.neurons = zero;
    total = choose(algebra, formula_at_most(algebra, range.low, range.high), total,
                   nothing_after(algebra, before));
    total.weights = formula_add(algebra, total.weights,
                                formula_over(algebra, FORMULA_SUM_OVER, range, alone->weights));
    total.neurons = formula_over(algebra, FORMULA_SUM_OVER, range, alone->neurons);
    return total;
}

// The hidden widths are a * w + c for those w of a network f, whose own counts are known.
static Tally tally_opaque(Terms *terms, const Profile *profile, const Formula *before) {
    Algebra *algebra = terms->algebra;
    const Term *f = profile->network;
    const Formula *a = profile->times, *c = profile->width;
    const Formula *neurons = opaque_measure(terms, f, MEASURE_NEURONS);
    const Formula *first = opaque_layer(terms, f, formula_integer(algebra, 2));
    const Formula *last = opaque_layer(terms, f, f->depth);
    const Formula *output_map =
        formula_multiply(algebra, f->outputs, formula_offset(algebra, last, 1));
    const Formula *own_weights = formula_subtract(algebra, opaque_measure(terms, f, MEASURE_PARAMS),
                                                  formula_add(algebra, neurons, output_map));
    const Formula *stretched[] = {first, last, f->inputs, opaque_measure(terms, f, MEASURE_WIDTH)};
    for (size_t i = 0; i < G_N_ELEMENTS(stretched); i++)
        stretched[i] = formula_add(algebra, formula_multiply(algebra, a, stretched[i]), c);

    // First as if the layer before were f's input layer, stretched too. That holds at depth 1.
    const Formula *both_ends = formula_add(algebra, formula_add(algebra, neurons, neurons),
                                           formula_subtract(algebra, f->inputs, last));
    const Formula *products[][3] = {
        {a, a, own_weights}, {a, c, both_ends}, {c, c, profile->length}};
    Tally total = nothing_after(algebra, before);
    for (size_t i = 0; i < G_N_ELEMENTS(products); i++)
        total.weights = formula_add(algebra, total.weights,
                                    formula_apply(algebra, FORMULA_MULTIPLY, products[i], 3));
    const Formula *zero = formula_integer(algebra, 0);
    const Formula *deep = formula_less(algebra, zero, profile->length);
    const Formula *excess = formula_simplify(
        algebra, formula_subtract(algebra, before, stretched[2]), profile->assumptions);
    total.weights = formula_add(
        algebra, total.weights,
        formula_if(algebra, deep, formula_multiply(algebra, excess, stretched[0]), zero));
    total.last =
        formula_is_zero(excess) ? stretched[1] : formula_if(algebra, deep, stretched[1], before);
    total.neurons = formula_add(algebra, formula_multiply(algebra, a, neurons),
                                formula_multiply(algebra, c, profile->length));
    total.widest = stretched[3];
    return total;
}

static Tally tally_anew(Terms *terms, const Profile *profile, const Formula *before) {
    Algebra *algebra = terms->algebra;
    switch (profile->kind) {
    case PROFILE_RUN:
        if (formula_is_zero(profile->length))
            return nothing_after(algebra, before);
        return tally_repeated(algebra, tally_layer(algebra, profile->width, before),
                              tally_layer(algebra, profile->width, profile->width),
                              profile->length);
    case PROFILE_SEQUENCE:
        return tally_sequence(terms, profile, before);
    case PROFILE_REPEAT: {
        const Tally *first = profile_tally(terms, profile->parts[0], before);
        return tally_repeated(
            algebra, *first, *profile_tally(terms, profile->parts[0], first->last), profile->times);
    }
    case PROFILE_CHAIN:
        return tally_chain(terms, profile, before);
    case PROFILE_IF: {
        const Tally *then = profile_tally(terms, profile->parts[0], before);
        return choose(algebra, profile->condition, *then,
                      *profile_tally(terms, profile->parts[1], before));
    }
    default:
        return tally_opaque(terms, profile, before);
    }
}

const Tally *profile_tally(Terms *terms, const Profile *profile, const Formula *before) {
    for (const Tally *known = *profile->tallies; known; known = known->next)
        if (known->before == before)
            return known;
    Tally tally = tally_anew(terms, profile, before);
    const Formula **totals[] = {&tally.weights, &tally.neurons, &tally.widest, &tally.last};
    for (size_t i = 0; i < G_N_ELEMENTS(totals); i++)
        *totals[i] = formula_simplify(terms->algebra, *totals[i], profile->assumptions);
    tally.next = *profile->tallies;
    *profile->tallies = arena_copy(algebra_arena(terms->algebra), &tally, 1, sizeof tally);
    return *profile->tallies;
}
