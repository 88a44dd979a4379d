// A difference is worked out again on a cell by giving each of its atoms its function of the new
// argument. An atom may instead be replaced by an unknown in its old range, which loses only
// sharpness: that is how a polynomial of many inputs becomes one coordinate, and how one period
// stands for all.
#include "claims/frame.h"

#include "claims/atoms.h"

enum { FEWEST_PERIODS = 2 };

static GapFrame frame_new(Arena *arena, const ClaimGap *gap, bool coarse) {
    GPtrArray *monomials = gap_monomials(gap, coarse);
    arena_defer(arena, (GDestroyNotify)g_ptr_array_unref, monomials);
    return (GapFrame){.gap = gap, .monomials = monomials};
}

static void give_scratch(Arena *arena, GapFrame *frame) {
    size_t count = frame->gap->space->monomials->len;
    frame->values = ARENA_NEW(arena, QuantityForm, count);
    frame->gap->space->work->spent += count / 16;
}

bool frame_of_inputs(Arena *arena, const ClaimGap *gap, GapFrame *frame) {
    *frame = frame_new(arena, gap, false);
    for (guint i = 0; i < frame->monomials->len; i++) {
        const QuantityMonomial *monomial = frame->monomials->pdata[i];
        if (monomial->id >= gap->space->variable_count)
            break;
        if (frame->count == FRAME_MOST_AXES || !interval_is_bounded(monomial->range))
            return false;
        frame->inputs[frame->count] = monomial->id;
        frame->sides[frame->count++] = monomial->range;
    }
    give_scratch(arena, frame);
    return true;
}

// The terms in the inputs alone, scaled so that the first has the weight 1.
static LinearForm plain_terms(Arena *arena, const QuantitySpace *space, LinearForm terms) {
    g_auto(LinearSum) plain = LINEAR_SUM_ZERO;
    const fmpq *inverse = NULL;
    for (uint32_t i = 0; i < terms.count; i++) {
        if (!quantity_monomial(space, terms.indices[i])->plain)
            continue;
        inverse = inverse ? inverse : exact_div(arena, EXACT_ONE, terms.weights + i);
        linear_sum_append_product(&plain, terms.indices[i], terms.weights + i, inverse);
    }
    return linear_sum_take(&plain, arena);
}

// How far those terms can be from their multiple of the phase.
static Interval stray_of(const GapFrame *frame, LinearForm terms) {
    QuantitySpace *space = frame->gap->space;
    g_auto(LinearSum) rest = LINEAR_SUM_ZERO;
    for (uint32_t i = 0; i < terms.count; i++)
        if (quantity_monomial(space, terms.indices[i])->plain)
            linear_sum_append(&rest, terms.indices[i], terms.weights + i);
    const fmpq *multiple = linear_form_weight(terms, frame->phase.indices[0]);
    if (multiple)
        linear_sum_add(&rest, exact_neg(space->arena, multiple), frame->phase);
    return quantity_bounds(space, (QuantityForm){linear_sum_take(&rest, space->arena), {0}});
}

static void clear_plain_values(GapFrame *frame, LinearForm terms) {
    for (uint32_t i = 0; i < terms.count; i++)
        frame->values[terms.indices[i]] = quantity_constant(EXACT_ZERO);
}

// The phase is the shortest polynomial that some atom reads.
bool frame_of_phase(Arena *arena, const ClaimGap *gap, GapFrame *frame) {
    *frame = frame_new(arena, gap, true);
    guint count = frame->monomials->len;
    for (guint i = 0; i < count; i++) {
        const QuantityMonomial *atom = frame->monomials->pdata[i];
        LinearForm read =
            atom->slack ? frame->phase : plain_terms(arena, gap->space, atom->argument.terms);
        if (read.count && (!frame->phase.count || read.count < frame->phase.count))
            frame->phase = read;
    }
    if (gap->space->doubted || frame->phase.count == 0)
        return false;
    give_scratch(arena, frame);
    frame->strays = ARENA_NEW(arena, Interval, count + 1);
    for (guint i = 0; i <= count; i++) {
        const QuantityMonomial *atom = i < count ? frame->monomials->pdata[i] : NULL;
        if (atom && atom->slack)
            continue;
        LinearForm terms = atom ? atom->argument.terms : gap->difference.terms;
        frame->strays[i] = stray_of(frame, terms);
        clear_plain_values(frame, terms);
    }
    frame->count = 1;
    frame->sides[0] = quantity_bounds(gap->space, (QuantityForm){frame->phase, {0}});
    return interval_is_bounded(frame->sides[0]) && !interval_is_point(frame->sides[0]);
}

// The first monomial of the one coordinate, whose weight in a sum is the coordinate's.
static uint32_t leading_monomial(const GapFrame *frame) {
    return frame->phase.count ? frame->phase.indices[0] : frame->inputs[0];
}

bool frame_of_period(Arena *arena, const GapFrame *whole, GapFrame *frame) {
    QuantitySpace *space = whole->gap->space;
    if (whole->count != 1 || space->doubted)
        return false;
    Interval side = whole->sides[0];
    const fmpq *width = exact_sub(arena, side.high, side.low), *longest = EXACT_ZERO;
    slong bits = space->bits + (slong)fmpz_bits(fmpq_numref(width));
    for (guint i = 0; i < whole->monomials->len; i++) {
        const QuantityMonomial *atom = whole->monomials->pdata[i];
        const fmpq *rate = linear_form_weight(atom->argument.terms, leading_monomial(whole));
        const fmpq *period = rate ? atoms_period(space, atom->rule, bits) : NULL;
        if (period)
            longest = exact_max(longest, exact_div(arena, period, exact_abs(arena, rate)));
    }
    if (fmpq_is_zero(longest) || fmpq_cmp_ui(exact_div(arena, width, longest), FEWEST_PERIODS) < 0)
        return false;
    fmpq *turns = arena_rationals(arena, 2);
    dyadic_round(turns, exact_div(arena, side.low, longest), 0, false);
    dyadic_round(turns + 1, exact_div(arena, side.high, longest), 0, false);
    *frame = *whole;
    frame->period = longest;
    frame->turns = interval_closed(turns, turns + 1);
    frame->sides[0] = interval_closed(EXACT_ZERO, longest);
    return true;
}

static void place_coordinates(const GapFrame *frame, QuantitySpace *cell, const fmpq *vertices) {
    size_t count = frame->count;
    QuantityForm t[FRAME_MOST_AXES];
    for (size_t i = 0; i < count; i++)
        t[i] = quantity_variable(cell, interval_closed(EXACT_ZERO, EXACT_ONE));
    for (size_t axis = 0; axis < count; axis++) {
        fmpq *edges = arena_rationals(cell->arena, count);
        for (size_t i = 0; i < count; i++)
            fmpq_sub(edges + i, vertices + (i + 1) * count + axis, vertices + axis);
        QuantityForm x =
            quantity_combine(cell, (LinearForm){count, NULL, edges, vertices + axis}, t);
        x.range = quantity_bounds(cell, x);
        if (frame->period) {
            QuantityForm turns =
                quantity_atom(cell, (AtomRule){.kind = ATOM_LEAF}, x, frame->turns, false);
            cell->turns = quantity_monomial(cell, turns.terms.indices[0]);
            x = quantity_add(cell, x, frame->period, turns);
        }
        frame->values[axis ? frame->inputs[axis] : leading_monomial(frame)] = x;
    }
}

// What was known of its range still holds at each point of the domain. The first monomial of a
// phase stands for all of it, and the other plain ones for 0.
static QuantityForm carry_over(const GapFrame *frame, QuantitySpace *cell, QuantityForm q,
                               guint place) {
    QuantityForm carried = quantity_combine(cell, q.terms, frame->values);
    if (frame->strays)
        carried =
            quantity_add(cell, carried, EXACT_ONE, quantity_unknown(cell, frame->strays[place]));
    return quantity_within(carried, q.range);
}

static QuantityForm product_of(const GapFrame *frame, QuantitySpace *cell, const uint32_t *factors,
                               uint32_t count) {
    if (factors[0] == factors[count - 1])
        return quantity_power(cell, frame->values[factors[0]], count);
    return quantity_multiply(cell, product_of(frame, cell, factors, count / 2),
                             product_of(frame, cell, factors + count / 2, count - count / 2));
}

static QuantityForm monomial_on_cell(const GapFrame *frame, QuantitySpace *cell, guint place) {
    const QuantityMonomial *monomial = frame->monomials->pdata[place];
    if (frame->phase.count &&
        (monomial->slack || monomial->factors[0] < frame->gap->space->variable_count))
        return quantity_unknown(cell, monomial->range);
    if (monomial->degree > 1)
        return product_of(frame, cell, monomial->factors, monomial->degree);
    if (monomial->rule.kind == ATOM_LEAF)
        return monomial->plain ? frame->values[monomial->id]
                               : quantity_unknown(cell, monomial->range);
    QuantityForm u = carry_over(frame, cell, monomial->argument, place);
    if (cell->turns && linear_form_weight(u.terms, cell->turns->id) &&
        !atoms_period(cell, monomial->rule, 2))
        return quantity_unknown(cell, monomial->range);
    return atoms_apply(cell, monomial->rule, u);
}

QuantityForm frame_difference(const GapFrame *frame, QuantitySpace *cell, const fmpq *vertices) {
    cell->is_cell = true;
    place_coordinates(frame, cell, vertices);
    for (guint i = 0; i < frame->monomials->len; i++) {
        const QuantityMonomial *monomial = frame->monomials->pdata[i];
        if (quantity_exhausted(cell))
            return quantity_unknown(cell, (Interval){0});
        frame->values[monomial->id] =
            quantity_within(monomial_on_cell(frame, cell, i), monomial->range);
    }
    return carry_over(frame, cell, frame->gap->difference, frame->monomials->len);
}

// A linear phase is reached along the diagonal from the corner where it is least.
static bool reach_phase(const GapFrame *frame, Arena *arena, const fmpq *value, fmpq *point) {
    QuantitySpace *space = frame->gap->space;
    LinearForm phase = frame->phase;
    Interval range = quantity_bounds(space, (QuantityForm){phase, {0}});
    if (phase.indices[phase.count - 1] >= space->variable_count || interval_is_point(range))
        return false;
    const fmpq *share = exact_div(arena, exact_sub(arena, value, range.low),
                                  exact_sub(arena, range.high, range.low));
    for (uint32_t i = 0; i < phase.count; i++) {
        Interval side = quantity_monomial(space, phase.indices[i])->range;
        const fmpq *along =
            fmpq_sgn(phase.weights + i) > 0 ? share : exact_sub(arena, EXACT_ONE, share);
        fmpq_set(point + phase.indices[i],
                 exact_mul_add(arena, along, exact_sub(arena, side.high, side.low), side.low));
    }
    return true;
}

const fmpq *frame_point(const GapFrame *frame, Arena *arena, const fmpq *coordinates) {
    fmpq *point =
        arena_copy_rationals(arena, frame->gap->anchor, frame->gap->space->variable_count);
    if (frame->period) {
        Interval inner = interval_closed(exact_add(arena, frame->turns.low, EXACT_ONE),
                                         exact_sub(arena, frame->turns.high, EXACT_ONE));
        coordinates =
            exact_mul_add(arena, frame->period, interval_clamp(inner, EXACT_ZERO), coordinates);
    }
    if (frame->phase.count)
        return reach_phase(frame, arena, coordinates, point) ? point : NULL;
    for (size_t axis = 0; axis < frame->count; axis++)
        fmpq_set(point + frame->inputs[axis], coordinates + axis);
    return point;
}
