// Factors are scaled to s, t in [-1, 1]. With u = (s + 1) / 2, s^2 = 1 - 4u(1 - u), and
// st = ((s + t) / 2)^2 - ((s - t) / 2)^2. After N levels 4u(1 - u) is short by between 0 and 4^-N,
// so a difference of two is within 4^-N, and one alone is within half of that once it is centred.
// Outside [0, 1] the series is 0: an argument that overshoots is clamped at no cost.
#include "approx/quadratic.h"

#include "numeric/rational.h"

static QuadraticFit fit(HullFrame x, HullFrame y, Amount first_error, Amount tolerance,
                        size_t width) {
    slong levels = (amount_bits_between(first_error, tolerance) + 1) / 2;
    return (QuadraticFit){x, y, levels, amount_shift(first_error, -2 * levels),
                          levels * (width + LAYER_COST)};
}

static Amount area(HullFrame x, HullFrame y) {
    return amount_times(amount_of_rational(x.radius), amount_of_rational(y.radius));
}

QuadraticFit quadratic_square(HullFrame x, Amount tolerance) {
    return fit(x, x, amount_shift(area(x, x), -1), tolerance, 3);
}

QuadraticFit quadratic_product(HullFrame x, HullFrame y, Amount tolerance) {
    return fit(x, y, area(x, y), tolerance, 5);
}

Amount quadratic_slope(const QuadraticFit *quadratic, HullFrame factor) {
    Amount centre = amount_of_rational(factor.centre);
    return quadratic->levels > 0 ? amount_add(centre, amount_of_rational(factor.radius)) : centre;
}

// sum += scale * 4u(1 - u). A hat is read from the neuron that the next level makes of it, which
// lies in [0, 1] for every input, so that the running total is bounded for every input too.
static void add_parabola(Circuit *circuit, Signal *sum, const fmpq *scale, const Signal *u,
                         slong levels) {
    g_auto(Rational) weight = RATIONAL_ZERO;
    const Signal *rising, *tent = circuit_tent(circuit, u, &rising);
    fmpq_set(weight, scale);
    for (slong level = 1; level < levels; level++) {
        tent = circuit_tent(circuit, tent, &rising);
        signal_add(sum, weight, rising);
        rational_shift(weight, weight, -2);
    }
    signal_add(sum, weight, tent);
    if (levels == 1) { // a lone tent needs a third neuron to be a hat
        rational_shift(weight, weight, 1);
        signal_add(sum, weight, circuit_hinge(circuit, u, &(fmpq){1, 1}));
    }
}

// sum += weight * (signal - centre)
static void add_centred(Signal *sum, const fmpq *weight, const Signal *signal, const fmpq *centre) {
    g_auto(Rational) shift = RATIONAL_ZERO;
    signal_add(sum, weight, signal);
    fmpq_submul(shift, weight, centre);
    signal_add_constant(sum, shift);
}

// sum += (signal - centre) / (parts * radius)
static void add_scaled(Signal *sum, const Signal *signal, HullFrame frame, slong parts) {
    g_auto(Rational) weight = RATIONAL_ZERO;
    fmpq_mul_si(weight, frame.radius, parts);
    fmpq_inv(weight, weight);
    add_centred(sum, weight, signal, frame.centre);
}

// The part of xy that is linear about the centres.
static void add_linear_part(Signal *sum, const QuadraticFit *product, const Signal *x,
                            const Signal *y) {
    signal_add(sum, product->y.centre, x);
    add_centred(sum, product->x.centre, y, product->y.centre);
}

void quadratic_add_square(Circuit *circuit, Signal *sum, const QuadraticFit *square,
                          const Signal *x) {
    g_auto(Rational) scale = RATIONAL_ZERO, centring = RATIONAL_ZERO;
    add_linear_part(sum, square, x, x);
    fmpq_mul(scale, square->x.radius, square->x.radius);
    rational_shift(centring, scale, -2 * square->levels - 1);
    fmpq_sub(centring, scale, centring);
    signal_add_constant(sum, centring);
    if (square->levels == 0)
        return;
    Signal *u = circuit_open(circuit);
    signal_add_constant(u, &(fmpq){1, 2});
    add_scaled(u, x, square->x, 2);
    fmpq_neg(scale, scale);
    add_parabola(circuit, sum, scale, circuit_close(circuit, u, (Interval){0}), square->levels);
}

void quadratic_add_product(Circuit *circuit, Signal *sum, const QuadraticFit *product,
                           const Signal *x, const Signal *y) {
    g_auto(Rational) scale = RATIONAL_ZERO;
    add_linear_part(sum, product, x, y);
    fmpq_mul(scale, product->x.radius, product->y.radius);
    for (slong sign = 1; product->levels > 0 && sign >= -1; sign -= 2) {
        Signal *u = circuit_open(circuit);
        signal_add_constant(u, &(fmpq){1, 2});
        add_scaled(u, x, product->x, 4);
        add_scaled(u, y, product->y, 4 * sign);
        fmpq_neg(scale, scale);
        add_parabola(circuit, sum, scale, circuit_close(circuit, u, (Interval){0}),
                     product->levels);
    }
}
