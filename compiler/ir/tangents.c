#include "ir/tangents.h"

enum {
    // A curve of up to this many knots has a select for each, and a longer one a table.
    MOST_SELECTED_KNOTS = 8,
    // With more than 2^this cells, which f32 could not count, chords have the slope of the square.
    MOST_CELL_BITS = 120,
    CONSTANT_BITS = 320,
};

#define ZERO ir_term_constant(EXACT_ZERO)
#define ONE ir_term_constant(EXACT_ONE)

static IrTerm less(IrTerms *terms, IrTerm v, const fmpq *constant) {
    return ir_term_subtract(terms, v, ir_term_constant(constant));
}

static IrTerm times_tangent(const IrTangentSite *site, IrTerm slope) {
    return ir_term_multiply(site->terms, slope, *site->dv);
}

static IrTerm linear_tangent(const IrTangentSite *site) {
    return ir_term_sum(site->terms, site->instruction->linear.weights, site->dv,
                       site->instruction->operand_count);
}

static IrTerm clamp_tangent(const IrTangentSite *site) {
    const fmpq *low = site->instruction->clamp.low, *high = site->instruction->clamp.high;
    IrTerm t = *site->dv;
    if (low)
        t = ir_term_select(site->terms, less(site->terms, *site->v, low), t, ZERO);
    return high ? ir_term_select(site->terms, less(site->terms, *site->v, high), ZERO, t) : t;
}

static IrTerm abs_tangent(const IrTangentSite *site) {
    return ir_term_select(site->terms, *site->v, *site->dv, ir_term_negate(site->terms, *site->dv));
}

static IrTerm max_tangent(const IrTangentSite *site) {
    IrTerm excess = ir_term_subtract(site->terms, site->v[0], site->v[1]);
    bool least = site->instruction->op == IR_MIN;
    return ir_term_select(site->terms, excess, site->dv[least], site->dv[!least]);
}

static IrTerm min_tangent(const IrTangentSite *site) {
    return max_tangent(site);
}

// `falling` where the distance d from v to the nearest integer falls, and else `rising`. Only where
// it rises is v - d an integer, and floating point computes that exactly.
static IrTerm by_side_of_triangle(IrTerms *terms, IrTerm v, IrTerm falling, IrTerm rising) {
    IrTerm d = ir_term_apply(terms, IR_TRIANGLE, v);
    IrTerm off = ir_term_apply(terms, IR_TRIANGLE, ir_term_subtract(terms, v, d));
    return ir_term_select(terms, d, ir_term_select(terms, off, falling, rising), falling);
}

// ceil(v) - v
static IrTerm gap_to_ceiling(IrTerms *terms, IrTerm v) {
    IrTerm d = ir_term_apply(terms, IR_TRIANGLE, v);
    return by_side_of_triangle(terms, v, d, ir_term_subtract(terms, ONE, d));
}

static IrTerm ceiling(IrTerms *terms, IrTerm v) {
    IrTerm d = ir_term_apply(terms, IR_TRIANGLE, v);
    return by_side_of_triangle(terms, v, ir_term_add(terms, v, d),
                               ir_term_add(terms, ir_term_subtract(terms, v, d), ONE));
}

static IrTerm triangle_tangent(const IrTangentSite *site) {
    return times_tangent(
        site, by_side_of_triangle(site->terms, *site->v, ir_term_constant(EXACT_MINUS_ONE), ONE));
}

static IrTerm held_within(IrTerms *terms, IrTerm v, const fmpq *limit) {
    IrInstruction clamp = {.op = IR_CLAMP,
                           .operand_count = 1,
                           .clamp = {exact_neg(ir_terms_arena(terms), limit), limit}};
    return ir_term_of(ir_terms_append(terms, clamp, &v));
}

// The chord over the cell that ends at i h has the slope (2i - 1) h.
static IrTerm chord_tangent(const IrTangentSite *site) {
    IrTerms *terms = site->terms;
    Arena *arena = ir_terms_arena(terms);
    const fmpq *limit = site->instruction->chord.limit, *lowest = exact_neg(arena, limit);
    slong grid = site->instruction->chord.grid;
    IrTerm middle = held_within(terms, *site->v, limit);
    if (rational_floor_log2(limit) - grid <= MOST_CELL_BITS) {
        IrTerm gap = gap_to_ceiling(
            terms, ir_term_scale(terms, exact_shift(arena, EXACT_ONE, -grid), middle));
        gap = less(terms, gap, exact_shift(arena, EXACT_ONE, -1));
        middle = ir_term_add(terms, middle,
                             ir_term_scale(terms, exact_shift(arena, EXACT_ONE, grid), gap));
    }
    IrTerm slope = ir_term_scale(terms, exact_integer(arena, 2), middle);
    slope = ir_term_select(terms, less(terms, *site->v, lowest), slope, ir_term_constant(lowest));
    return times_tangent(
        site, ir_term_select(terms, less(terms, *site->v, limit), ir_term_constant(limit), slope));
}

static IrTerm on_curve(IrTerms *terms, IrCurveForm form, size_t count, const fmpq *x, const fmpq *y,
                       IrTerm v) {
    Arena *arena = ir_terms_arena(terms);
    const Polyline *line = polyline_through(arena, count, x, y, EXACT_ZERO, EXACT_ZERO);
    IrInstruction curve = {
        .op = IR_CURVE, .operand_count = 1, .curve = ir_curve_new(arena, form, false, line)};
    return ir_term_of(ir_terms_append(terms, curve, &v));
}

// One curve takes knot i to i, so its ceiling is the piece. A second is a table of the slopes.
static IrTerm tabled_slope(IrTerms *terms, const IrCurve *curve, IrTerm v) {
    Arena *arena = ir_terms_arena(terms);
    const Polyline *line = curve->line;
    size_t cells = (size_t)1 << g_bit_storage(line->count - 1);
    fmpq *numbers = arena_rationals(arena, line->count),
         *places = arena_rationals(arena, cells + 1);
    fmpq *slopes = arena_rationals(arena, cells + 1);
    for (size_t i = 0; i < line->count; i++)
        fmpq_set_ui(numbers + i, i, 1);
    for (size_t i = 0; i <= cells; i++) {
        fmpq_set_ui(places + i, i, cells);
        fmpq_set(slopes + i, line->slopes + MIN(i, line->count));
    }
    IrCurveForm form = curve->form == IR_CURVE_TABLE ? IR_CURVE_TABLE : IR_CURVE_SEARCH;
    IrTerm piece = ceiling(terms, on_curve(terms, form, line->count, line->knots, numbers, v));
    return on_curve(terms, IR_CURVE_TABLE, cells + 1, places, slopes,
                    ir_term_scale(terms, places + 1, piece));
}

static IrTerm curve_slope(IrTerms *terms, const IrCurve *curve, IrTerm v) {
    const Polyline *line = curve->line;
    if (curve->periodic) {
        IrTerm d = ir_term_apply(terms, IR_TRIANGLE, v);
        v = by_side_of_triangle(terms, v, ir_term_subtract(terms, ONE, d), d);
    }
    bool tabled = line->count > MOST_SELECTED_KNOTS;
    IrTerm slope =
        tabled ? tabled_slope(terms, curve, v) : ir_term_constant(line->slopes + curve->periodic);
    for (size_t i = tabled ? line->count - 1 : curve->periodic; i + curve->periodic < line->count;
         i++)
        slope = ir_term_select(terms, less(terms, v, line->knots + i),
                               ir_term_constant(line->slopes + i + 1), slope);
    return slope;
}

// Its tables are made once, for all directions.
static IrTerm curve_tangent(const IrTangentSite *site) {
    IrTerm *slope = site->shared;
    if (!slope->weight)
        *slope = curve_slope(site->terms, site->instruction->curve, *site->v);
    return times_tangent(site, *slope);
}

static IrTerm multiply_tangent(const IrTangentSite *site) {
    return ir_term_add(site->terms, ir_term_multiply(site->terms, site->dv[0], site->v[1]),
                       ir_term_multiply(site->terms, site->v[0], site->dv[1]));
}

static IrTerm divide_tangent(const IrTangentSite *site) {
    IrTerms *terms = site->terms;
    IrTerm excess =
        ir_term_subtract(terms, site->dv[0], ir_term_multiply(terms, site->y, site->dv[1]));
    return ir_term_multiply(terms, excess, ir_term_divide(terms, ONE, site->v[1]));
}

static IrTerm select_tangent(const IrTangentSite *site) {
    return ir_term_select(site->terms, *site->v, site->dv[1], site->dv[2]);
}

// The root of a zero that does not move, as behind a ReLU, does not move either.
static IrTerm sqrt_tangent(const IrTangentSite *site) {
    IrTerms *terms = site->terms;
    IrTerm moved = ir_term_select(terms, *site->v, ONE, ir_term_apply(terms, IR_ABS, *site->dv));
    IrTerm slope = ir_term_divide(terms, ONE, ir_term_add(terms, site->y, site->y));
    return ir_term_select(terms, moved, times_tangent(site, slope), ZERO);
}

static IrTerm exp_tangent(const IrTangentSite *site) {
    return times_tangent(site, site->y);
}

static IrTerm expm1_tangent(const IrTangentSite *site) {
    return times_tangent(site, ir_term_add(site->terms, site->y, ONE));
}

static IrTerm ln_tangent(const IrTangentSite *site) {
    return times_tangent(site, ir_term_divide(site->terms, ONE, *site->v));
}

static IrTerm log1p_tangent(const IrTangentSite *site) {
    return times_tangent(site,
                         ir_term_divide(site->terms, ONE, ir_term_add(site->terms, *site->v, ONE)));
}

static IrTerm sin_tangent(const IrTangentSite *site) {
    return times_tangent(site, ir_term_apply(site->terms, IR_COS, *site->v));
}

static IrTerm cos_tangent(const IrTangentSite *site) {
    return ir_term_negate(site->terms,
                          times_tangent(site, ir_term_apply(site->terms, IR_SIN, *site->v)));
}

static IrTerm atan_tangent(const IrTangentSite *site) {
    IrTerms *terms = site->terms;
    return times_tangent(
        site, ir_term_divide(terms, ONE,
                             ir_term_add(terms, ir_term_multiply(terms, *site->v, *site->v), ONE)));
}

// Past 64 the slope is below 2^-4096, and so counts as zero.
static IrTerm erf_tangent(const IrTangentSite *site) {
    IrTerms *terms = site->terms;
    fmpq *steepest = arena_rationals(ir_terms_arena(terms), 1);
    g_auto(Ball) ball = BALL_ZERO;
    arb_const_sqrt_pi(ball, CONSTANT_BITS);
    arb_ui_div(ball, 2, ball, CONSTANT_BITS);
    arf_get_fmpq(steepest, arb_midref(ball));
    IrTerm v = held_within(terms, *site->v, exact_integer(ir_terms_arena(terms), 64));
    IrTerm bell =
        ir_term_apply(terms, IR_EXP, ir_term_negate(terms, ir_term_multiply(terms, v, v)));
    return times_tangent(site, ir_term_scale(terms, steepest, bell));
}

static IrTerm sigmoid_tangent(const IrTangentSite *site) {
    return times_tangent(
        site, ir_term_multiply(site->terms, site->y, ir_term_subtract(site->terms, ONE, site->y)));
}

static IrTerm tanh_tangent(const IrTangentSite *site) {
    return times_tangent(
        site, ir_term_subtract(site->terms, ONE, ir_term_multiply(site->terms, site->y, site->y)));
}

#define softmax_tangent NULL
#define dense_tangent NULL
#define call_tangent NULL
#define map_tangent NULL

static IrTerm (*const rules[])(const IrTangentSite *) = {
#define TANGENT_OF(NAME, name) name##_tangent,
    IR_OPERATIONS(TANGENT_OF)
#undef TANGENT_OF
};

bool ir_has_tangent(IrOp op) {
    return rules[op];
}

IrTerm ir_tangent(const IrTangentSite *site) {
    if (ir_terms_are_zero(site->dv, site->instruction->operand_count))
        return ZERO;
    return rules[site->instruction->op](site);
}
