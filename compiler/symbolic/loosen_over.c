// Bounds on sums, products and maxima that have no closed form. The body is loosened first, which
// closes most sums. A power or logarithm of the index is then compared with its integral, and any
// other factor is taken at its extreme. A product is a power of a sum of logarithms.
#include "symbolic/region.h"

typedef struct {
    Region region, inside; // the range is not empty in either
    IndexRange range;
    EnvelopeSide side;
} RangeBound;

static const Formula *extreme_over(const RangeBound *task, IndexRange range, const Formula *body) {
    Algebra *algebra = task->region.algebra;
    const Formula *side = formula_integer(algebra, task->side);
    const Formula *most =
        bound_over_range(algebra, range, formula_multiply(algebra, side, body), task->region.known);
    return most->binders > body->binders ? NULL : formula_multiply(algebra, side, most);
}

// The integral of u^degree, or of u^degree * log2(u).
static const Formula *antiderivative(Algebra *algebra, const Formula *u, const Formula *degree,
                                     bool logarithm) {
    if (degree == algebra->minus_one)
        return formula_unary(algebra, FORMULA_LN, u);
    const Formula *next = formula_offset(algebra, degree, 1);
    const Formula *plain = formula_divide(algebra, formula_power(algebra, u, next), next);
    if (!logarithm)
        return plain;
    const Formula *unit =
        formula_multiply(algebra, next, formula_unary(algebra, FORMULA_LN, algebra->two));
    return formula_multiply(algebra, plain,
                            formula_subtract(algebra, formula_unary(algebra, FORMULA_LOG2, u),
                                             formula_divide(algebra, algebra->one, unit)));
}

// A monotone sum is its integral plus something between its first and its last term.
static const Formula *sum_by_integral(const RangeBound *task, const Formula *body) {
    Algebra *algebra = task->region.algebra;
    const Formula *index = task->range.index, *logarithm = factor_of_kind(body, FORMULA_LOG2);
    const Formula *power = logarithm ? cofactor_of(algebra, body, logarithm) : body;
    const Formula *u = logarithm ? logarithm->args[0] : base_part(power);
    const Formula *degree = power == algebra->one ? algebra->zero : exponent_part(algebra, power);
    const Formula *slope = NULL, *offset = NULL;
    if ((power != algebra->one && base_part(power) != u) || formula_depends_on(degree, index) ||
        !split_linear(algebra, u, index, &slope, &offset) || !formula_is_number(slope) ||
        slope == algebra->zero)
        return NULL;
    int trend = region_sign(task->region, degree);
    bool from_zero = !logarithm && formula_is_positive_number(degree);
    if (!trend || (trend < 0 && (logarithm || !formula_is_number(degree))) ||
        region_sign(task->inside, formula_offset(algebra, u, from_zero ? 0 : -1)) <= 0)
        return NULL;
    const Formula *ends[] = {task->range.low, task->range.high}, *areas[2];
    for (size_t i = 0; i < 2; i++)
        areas[i] = antiderivative(algebra, formula_replace(algebra, u, index, ends[i]), degree,
                                  logarithm != NULL);
    bool last = trend * fmpq_sgn(slope->number) == task->side;
    return formula_add(
        algebra, formula_replace(algebra, body, index, ends[last]),
        formula_divide(algebra, formula_subtract(algebra, areas[1], areas[0]), slope));
}

static const Formula *middle_of(Algebra *algebra, IndexRange range) {
    return formula_unary(
        algebra, FORMULA_CEIL,
        formula_divide(algebra, formula_add(algebra, range.low, range.high), algebra->two));
}

// Terms that aren't negative add up to at least the least of the later half, that many times.
static const Formula *sum_by_later_half(const RangeBound *task, const Formula *body) {
    Algebra *algebra = task->region.algebra;
    IndexRange half = task->range;
    half.low = middle_of(algebra, half);
    const Formula *least = extreme_over(task, half, body);
    const Formula *count = formula_divide(algebra, range_count(algebra, task->range), algebra->two);
    return least && region_sign(task->inside, body) > 0
               ? formula_multiply(algebra, count,
                                  formula_binary(algebra, FORMULA_MAX, algebra->zero, least))
               : NULL;
}

// Terms that fall as fast as 1/i^2 have a bounded sum.
static const Formula *sum_by_convergence(const RangeBound *task, const Formula *body) {
    Algebra *algebra = task->region.algebra;
    if (!region_is_positive(task->inside, task->range.index))
        return NULL;
    const Formula *square = formula_power(algebra, task->range.index, formula_integer(algebra, -2));
    const Formula *most = ratio_most(task->inside, body, square);
    return most ? formula_multiply(algebra, algebra->two, most) : NULL;
}

// The sum of `kept` over a range, times the extreme of `others` there.
static const Formula *weighted_sum(const RangeBound *task, IndexRange range, const Formula *kept,
                                   const Formula *others) {
    Algebra *algebra = task->region.algebra;
    const Formula *extreme = extreme_over(task, range, others);
    return extreme ? formula_multiply(algebra, extreme,
                                      formula_over(algebra, FORMULA_SUM_OVER, range, kept))
                   : NULL;
}

// The weight of a geometric sum is in one half, so the other half's extreme hardly counts. The
// halves share their middle term, so that neither is empty.
static const Formula *weighted_halves(const RangeBound *task, const Formula *kept,
                                      const Formula *others) {
    Algebra *algebra = task->region.algebra;
    IndexRange early = task->range, late = task->range;
    early.high = late.low = middle_of(algebra, task->range);
    const Formula *first = weighted_sum(task, early, kept, others);
    const Formula *second = weighted_sum(task, late, kept, others);
    return first && second ? formula_add(algebra, first, second) : NULL;
}

// The factors whose sum closes stay, and the others are taken at their extreme.
static const Formula *sum_by_extreme(const RangeBound *task, const Formula *body) {
    Algebra *algebra = task->region.algebra;
    const Formula *kept = algebra->one, *others = algebra->one;
    Operands factors = operands_of(FORMULA_MULTIPLY, &body);
    bool geometric = false;
    for (size_t i = 0; i < factors.count; i++) {
        const Formula *factor = factors.items[i];
        bool closes = !formula_over(algebra, FORMULA_SUM_OVER, task->range, factor)->binders &&
                      region_sign(task->inside, factor) > 0;
        geometric |= closes && !formula_is_number(exponent_part(algebra, factor));
        *(closes ? &kept : &others) = formula_multiply(algebra, closes ? kept : others, factor);
    }
    if (task->side == SIDE_LOWER && region_sign(task->inside, body) > 0) {
        const Formula *index = task->range.index;
        return geometric ? formula_binary(algebra, FORMULA_MAX,
                                          formula_replace(algebra, body, index, task->range.low),
                                          formula_replace(algebra, body, index, task->range.high))
                         : sum_by_later_half(task, body);
    }
    if (others == algebra->one)
        return NULL;
    const Formula *first = formula_replace(algebra, others, task->range.index, task->range.low);
    if (geometric && region_sign(task->inside, body) > 0 &&
        extreme_over(task, task->range, others) == first)
        return weighted_halves(task, kept, others);
    return weighted_sum(task, task->range, kept, others);
}

static const Formula *bound_sum(const RangeBound *task, const Formula *body) {
    const Formula *bound = sum_by_integral(task, body);
    if (!bound && task->side == SIDE_UPPER)
        bound = sum_by_convergence(task, body);
    bound = bound ? bound : sum_by_extreme(task, body);
    if (bound || task->side == SIDE_LOWER || !body->opaque)
        return bound;
    Algebra *algebra = task->region.algebra;
    return formula_multiply(algebra, range_count(algebra, task->range),
                            formula_over(algebra, FORMULA_MAX_OVER, task->range, body));
}

// Factors that move with a parameter, as in a binomial, are taken at their extreme.
static const Formula *bound_product(const RangeBound *task, const Formula *body) {
    Algebra *algebra = task->region.algebra;
    const Formula *extreme =
        body->variables->count > 1 ? extreme_over(task, task->range, body) : NULL;
    if (extreme && region_is_positive(task->region, extreme))
        return formula_power(algebra, extreme, range_count(algebra, task->range));
    body = region_simplify(task->inside, formula_unary(algebra, FORMULA_LOG2, body));
    return formula_power(algebra, algebra->two,
                         formula_over(algebra, FORMULA_SUM_OVER, task->range, body));
}

static const Formula *bound_nonempty(const RangeBound *task, FormulaKind kind,
                                     const Formula *body) {
    Algebra *algebra = task->region.algebra;
    IndexRange range = task->range;
    if (kind == FORMULA_PRODUCT_OVER)
        return region_is_positive(task->inside, body) ? bound_product(task, body) : NULL;
    if (kind == FORMULA_MAX_OVER && task->side == SIDE_LOWER)
        return formula_binary(algebra, FORMULA_MAX,
                              formula_replace(algebra, body, range.index, range.low),
                              formula_replace(algebra, body, range.index, range.high));
    const Formula *bound = kind == FORMULA_SUM_OVER ? sum_by_integral(task, body) : NULL;
    if (bound)
        return bound;
    bound = loosen_fully(task->inside, body, range.index, task->side);
    if (bound != body)
        return formula_over(algebra, kind, range, bound);
    return kind == FORMULA_SUM_OVER ? bound_sum(task, body) : extreme_over(task, range, body);
}

const Formula *loosen_over(Region region, const Formula *over, EnvelopeSide side) {
    Algebra *algebra = region.algebra;
    IndexRange range;
    const Formula *body = formula_open(algebra, over, &range);
    const Formula *nonempty = formula_at_most(algebra, range.low, range.high);
    RangeBound task = {region_where(region, nonempty), .range = range, .side = side};
    task.inside = region_where(task.region, formula_in_range(algebra, range));
    for (slong back = 0; body->opaque && back < 2; back++) // a seam speaks of two neighbours
        task.inside =
            region_with_instances(task.inside, formula_offset(algebra, range.index, -back));
    const Formula *bound =
        bound_nonempty(&task, over->kind, body->opaque ? region_simplify(task.inside, body) : body);
    if (!bound || bound->kind == FORMULA_UNDEFINED || over->kind == FORMULA_MAX_OVER)
        return bound;
    return formula_if(algebra, nonempty, bound,
                      over->kind == FORMULA_SUM_OVER ? algebra->zero : algebra->one);
}
