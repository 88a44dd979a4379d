// Polynomials, for tolerances that no table of a sensible size can meet.
//
// On each piece a Taylor polynomial, with its remainder bounded over the piece, is rewritten in
// Chebyshev polynomials and cut short. Clenshaw's recurrence b[k] = c[k] + 2s b[k+1] - b[k+2]
// evaluates it: there an error in step k acts as a change of c[k], so errors only add, and the
// early steps, whose values are small, need few layers.
//
// Every piece reads the argument clamped to its own interval, and the network is the sum of all
// their rises. The pieces run one after another, which keeps the layers narrow.
#include "approx/curve.h"

#include "approx/limits.h"
#include "approx/quadratic.h"
#include "numeric/rational.h"

typedef struct {
    Interval cell;
    slong degree;
    fmpq *coefficient;  // of T_0 to T_degree, in s on [-1, 1]
    QuadraticFit *step; // step[k] multiplies s by b[k + 1]
} Piece;

struct Spline {
    GArray *pieces;
};

typedef struct {
    const CurveRequest *request;
    Arena *arena;
    Amount tolerance; // for each piece
    slong order;      // of the Taylor polynomials
    size_t cost_to_beat, most_pieces;
    Spline *spline;
    CurveFit curve;
    arb_t ball, radius;
    arb_poly_t series;
} Fitting;

// The Taylor polynomial in s on [-1, 1], and the bound on what it leaves out.
static Amount taylor(Fitting *fitting, Interval cell, Amount allowed) {
    const Cone *cone = fitting->request->cone;
    slong bits = fitting->request->bits + 2 * fitting->order, order = fitting->order;
    interval_to_ball(fitting->ball, cell, bits);
    if (!cone_series(cone, fitting->series, fitting->ball, order + 1, bits))
        return amount_infinite();
    g_auto(Rational) number = RATIONAL_ZERO;
    fmpq_sub(number, cell.high, cell.low);
    rational_shift(number, number, -1);
    arb_set_fmpq(fitting->radius, number, bits);
    arb_pow_ui(fitting->ball, fitting->radius, order, bits);
    Amount remainder = amount_of_ball(fitting->ball);
    arb_poly_get_coeff_arb(fitting->ball, fitting->series, order);
    remainder = amount_times(remainder, amount_of_ball(fitting->ball));

    fmpq_add(number, number, cell.low);
    arb_set_fmpq(fitting->ball, number, bits);
    if (!amount_at_most(remainder, allowed) ||
        !cone_series(cone, fitting->series, fitting->ball, order, bits))
        return amount_infinite();
    arb_one(fitting->ball);
    for (slong k = 0; k < fitting->series->length; k++) {
        arb_mul(fitting->series->coeffs + k, fitting->series->coeffs + k, fitting->ball, bits);
        arb_mul(fitting->ball, fitting->ball, fitting->radius, bits);
    }
    return remainder;
}

// In place, from the top down: s^k = 2^(1-k) T_k + lower terms, by s T_j = (T_(j+1) + T_(j-1)) / 2.
static void to_chebyshev(arb_ptr c, slong length, slong bits) {
    for (slong start = length - 2; start >= 0; start--) {
        // c[start + 1 ...] is a Chebyshev series: multiply it by s, and add c[start].
        arb_ptr series = c + start;
        for (slong j = 2; j < length - start; j++) {
            arb_mul_2exp_si(series + j, series + j, -1);
            arb_add(series + j - 2, series + j - 2, series + j, bits);
        }
    }
}

// Keeps as few coefficients, as short, as `allowed` lets it. Gives the error that this adds.
static Amount economize(Fitting *fitting, Piece *piece, Amount allowed) {
    arb_ptr c = fitting->series->coeffs;
    slong bits = fitting->request->bits + 2 * fitting->order, length = fitting->series->length;
    to_chebyshev(c, length, bits);
    Amount error = {0};
    while (length > 0 && amount_at_most(amount_add(error, amount_of_ball(c + length - 1)), allowed))
        error = amount_add(error, amount_of_ball(c + --length));
    piece->degree = MAX(length - 1, 0);
    piece->coefficient = arena_rationals(fitting->arena, piece->degree + 1);
    g_autoptr(Arena) scratch = arena_new();
    for (slong k = 0; k < length; k++) {
        Interval near = interval_of_ball(scratch, c + k, bits);
        if (!interval_is_bounded(near))
            return amount_infinite();
        near = hull_widen(scratch, near, amount_over(allowed, amount_of(16 * (double)length)));
        fmpq_set(&piece->coefficient[k], hull_simplest(scratch, near));
        error = amount_add(error, hull_width(near));
    }
    return error;
}

// At a kink or a root only a constant will do.
static Amount fit_constant(Fitting *fitting, Piece *piece, Interval cell) {
    const Interval *values = cone_enclose(fitting->request->cone, &cell, fitting->request->bits);
    if (!values)
        return amount_infinite();
    piece->degree = 0;
    piece->coefficient =
        arena_copy_rationals(fitting->arena, hull_simplest(fitting->arena, *values), 1);
    return hull_width(*values);
}

// Plans the products within `allowed`, and gives their error. As b[k] is the sum of
// c[j] U_(j-k)(s), and |U_n| <= n + 1, it stays within `spread` of c[k].
static Amount plan_steps(Fitting *fitting, Piece *piece, Amount allowed) {
    static const fmpq zero = {0, 1}, one = {1, 1};
    piece->step = ARENA_NEW(fitting->arena, QuadraticFit, piece->degree);
    Amount error = {0}, later = {0}, spread = {0}, own_error = {0};
    for (slong k = piece->degree - 1; k >= 0; k--) {
        fmpq *radius = arena_rationals(fitting->arena, 1);
        amount_to_rational(radius, amount_add(spread, own_error));
        dyadic_shorten(radius, radius, 10, true);
        // The last step is c[0] + s b[1] - b[2]; the others double their product.
        Amount share = amount_over(amount_left(allowed, error), amount_of((double)k + 1.5));
        piece->step[k] = quadratic_product((HullFrame){&zero, &one},
                                           (HullFrame){&piece->coefficient[k + 1], radius},
                                           amount_shift(share, -(k > 0)));
        Amount size = amount_add(amount_of_rational(&piece->coefficient[k + 1]), own_error);
        later = amount_add(later, size);
        spread = amount_add(amount_add(spread, size), later);
        own_error = amount_shift(piece->step[k].error, k > 0);
        error = amount_add(error, own_error);
        // The argument and an earlier b travel beside each product.
        fitting->curve.cost += piece->step[k].cost + 2 * piece->step[k].levels;
    }
    return error;
}

// Markov's inequality: |T_k'| <= k^2.
static Amount slope_of(const Piece *piece) {
    Amount slope = {0};
    for (slong k = 1; k <= piece->degree; k++)
        slope = amount_add(slope, amount_times(amount_of((double)(k * k)),
                                               amount_of_rational(&piece->coefficient[k])));
    g_auto(Rational) width = RATIONAL_ZERO;
    fmpq_sub(width, piece->cell.high, piece->cell.low);
    return amount_over(amount_shift(slope, 1), amount_below(width));
}

// Half of a piece's tolerance is for its products. The error of the fit counts twice, since it
// shows at both ends of the piece's rise.
static CellVerdict fit_piece(void *data, Interval cell) {
    Fitting *fitting = data;
    Piece piece = {0};
    Amount allowed = amount_shift(fitting->tolerance, -2);
    Amount error = taylor(fitting, cell, amount_shift(allowed, -2));
    if (amount_at_most(error, allowed))
        error = amount_add(error, economize(fitting, &piece, amount_shift(allowed, -1)));
    else
        error = fit_constant(fitting, &piece, cell);
    if (!amount_at_most(error, allowed))
        return CELL_DECLINED;
    piece.cell = interval_copy(fitting->arena, cell);
    error = amount_shift(error, 1);
    error = amount_add(error, plan_steps(fitting, &piece, amount_left(fitting->tolerance, error)));

    CurveFit *curve = &fitting->curve;
    curve->error = amount_add(curve->error, error);
    curve->slope = amount_max(curve->slope, slope_of(&piece));
    curve->cost += piece.degree > 0 ? 4 + LAYER_COST : 0;
    curve->appetite += 8 * piece.degree;
    g_array_append_val(fitting->spline->pieces, piece);
    bool hopeless =
        curve->cost >= fitting->cost_to_beat || fitting->spline->pieces->len > APPROX_MAX_PIECES;
    return hopeless ? CELL_GIVE_UP : CELL_TAKEN;
}

// The pieces share the tolerance, so their number is guessed, and raised until it was enough.
CurveFit spline_fit(const CurveRequest *request, size_t cost_to_beat) {
    Arena *arena = request->cone->recipe->arena;
    Fitting fitting = {request, arena, .cost_to_beat = cost_to_beat, .most_pieces = 1};
    arb_init(fitting.ball);
    arb_init(fitting.radius);
    arb_poly_init(fitting.series);
    bool covered;
    do {
        fitting.tolerance =
            amount_over(request->tolerance, amount_of((double)fitting.most_pieces + 0.01));
        fitting.order =
            12 + amount_bits_between(hull_width(request->cone->top->range), fitting.tolerance);
        fitting.spline = ARENA_NEW(arena, Spline, 1);
        fitting.spline->pieces = arena_array(arena, sizeof(Piece));
        fitting.curve = (CurveFit){.spline = fitting.spline, .appetite = 1};
        covered = curve_cover(request, fit_piece, &fitting);
        fitting.most_pieces = MAX(fitting.most_pieces + 1, fitting.spline->pieces->len);
    } while (covered && !amount_at_most(fitting.curve.error, request->tolerance));
    arb_clear(fitting.ball);
    arb_clear(fitting.radius);
    arb_poly_clear(fitting.series);
    return covered ? fitting.curve : NO_CURVE;
}

// The argument, clamped to the cell and scaled to [-1, 1].
static const Signal *position_in(Circuit *circuit, Interval cell, const Signal *argument) {
    g_auto(Rational) weight = RATIONAL_ZERO;
    fmpq_sub(weight, cell.high, cell.low);
    fmpq_div(weight, &(fmpq){2, 1}, weight);
    Signal *s = circuit_open(circuit);
    signal_add_constant(s, &(fmpq){-1, 1});
    signal_add(s, weight, circuit_hinge(circuit, argument, cell.low));
    fmpq_neg(weight, weight);
    signal_add(s, weight, circuit_hinge(circuit, argument, cell.high));
    return circuit_close(circuit, s, HULL_UNIT);
}

static const Signal *clenshaw(Circuit *circuit, const Piece *piece, const Signal *s) {
    const Signal *next = circuit_constant(circuit, &piece->coefficient[piece->degree]);
    const Signal *after = NULL;
    for (slong k = piece->degree - 1; k >= 0; k--) {
        Signal *product = circuit_open(circuit), *b = circuit_open(circuit);
        quadratic_add_product(circuit, product, &piece->step[k], s, next);
        signal_add(b, &(fmpq){k > 0 ? 2 : 1, 1}, circuit_close(circuit, product, (Interval){0}));
        signal_add_constant(b, &piece->coefficient[k]);
        if (after)
            signal_add(b, &(fmpq){-1, 1}, after);
        Interval known = {0};
        if (k > 0)
            known = hull_widen(b->arena, interval_point(&piece->coefficient[k]),
                               amount_of_rational(piece->step[k - 1].y.radius));
        after = next;
        next = circuit_close(circuit, b, known);
    }
    return next;
}

void spline_add(Circuit *circuit, Signal *sum, const Spline *spline, const Signal *argument) {
    for (size_t i = 0; i < spline->pieces->len; i++) {
        const Piece *piece = &g_array_index(spline->pieces, Piece, i);
        const Signal *turn = circuit_delay(circuit, argument, sum->layer);
        signal_add(sum, &(fmpq){1, 1},
                   clenshaw(circuit, piece, position_in(circuit, piece->cell, turn)));
        // Every piece but the first gives only its rise from s = -1, where T_k is (-1)^k.
        g_auto(Rational) start = RATIONAL_ZERO;
        for (slong k = 0; i > 0 && k <= piece->degree; k++)
            (k % 2 ? fmpq_add : fmpq_sub)(start, start, &piece->coefficient[k]);
        signal_add_constant(sum, start);
    }
}
