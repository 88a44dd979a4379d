// A counter-based generator. The seed and key are hashed to a stream, and each draw hashes the
// stream with the name of what is drawn, so there is no state and no order of drawing.
//
// A Brownian path is Levy's construction, anchored at the powers of two: W(1) is drawn first, then
// W(2^e) outward from it, then midpoints between the two powers around t. Every time shares the
// draws above it in that tree, so all readings are of one path.
//
// Only +, -, *, / and sqrt of doubles are used, which IEEE 754 fixes to the bit.
#include "symbolic/random.h"

#include <float.h>
#include <math.h>

#include "symbolic/algebra.h"

_Static_assert(FLT_EVAL_METHOD == 0, "draws must not depend on extended precision");

enum {
    BRIDGE_LEVELS = 32, // below them the path is linear
    VALUE_BITS = 32,    // kept of W(t) / sqrt(t)
};

static const uint64_t GOLDEN = 0x9E3779B97F4A7C15U;

// The finalizer of SplitMix64.
static uint64_t mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9U;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBU;
    return x ^ (x >> 31);
}

static uint64_t absorb(uint64_t stream, uint64_t word) {
    return mix(stream + mix(word + GOLDEN));
}

static uint64_t absorb_integer(uint64_t stream, const fmpz *value) {
    if (fmpz_fits_si(value))
        return absorb(stream, fmpz_get_si(value));
    g_autofree char *digits = g_malloc(fmpz_sizeinbase(value, 16) + 2);
    fmpz_get_str(digits, 16, value);
    for (const char *digit = digits; *digit; digit++)
        stream = absorb(~stream, (uint8_t)*digit);
    return stream;
}

// To about 1e-12, by the series of atanh.
static double natural_logarithm(double x) {
    int exponent = 0;
    double mantissa = frexp(x, &exponent) * G_SQRT2;
    double z = (mantissa - 1) / (mantissa + 1), s = z * z;
    double tail = 1.0 / 7 + s * (1.0 / 9 + s * (1.0 / 11 + s * (1.0 / 13)));
    return (exponent - 0.5) * G_LN2 + 2 * z * (1 + s * (1.0 / 3 + s * (1.0 / 5 + s * tail)));
}

// Marsaglia's polar method. The result is below 9.3 in size.
static double normal(uint64_t stream, uint64_t name) {
    for (uint64_t counter = absorb(stream, name);; counter += GOLDEN) {
        uint64_t bits = mix(counter);
        double x = ((double)(bits >> 32) + 0.5) * 0x1p-31 - 1;
        double y = ((double)(bits & UINT32_MAX) + 0.5) * 0x1p-31 - 1;
        double s = x * x + y * y;
        if (s < 1)
            return x * sqrt(fabs(2 * natural_logarithm(s)) / s);
    }
}

// W(2^octave) / sqrt(2^octave), which obeys the same recurrence upward and downward.
static double anchor(uint64_t path, slong octave) {
    double value = normal(path, 0);
    for (slong step = 1; step <= labs(octave); step++)
        value = (value + normal(path, octave < 0 ? -step : step)) / G_SQRT2;
    return value;
}

// W(t) / sqrt(2^octave) at t = 2^octave * (1 + fraction / 2^63).
static double bridge(uint64_t path, slong octave, uint64_t fraction) {
    double left = anchor(path, octave);
    if (fraction == 0)
        return left;
    double right = anchor(path, octave + 1) * G_SQRT2, deviation = 0.5;
    uint64_t midpoints = absorb(~path, octave), node = 1;
    fraction <<= 1;
    for (int level = 0; level < BRIDGE_LEVELS && fraction; level++) {
        double middle = (left + right) / 2 + deviation * normal(midpoints, node);
        bool later = fraction >> 63;
        *(later ? &left : &right) = middle;
        node = 2 * node + later;
        fraction <<= 1;
        deviation /= G_SQRT2;
    }
    return left + (right - left) * ((double)fraction * 0x1p-64);
}

static const char *brownian(fmpq *result, uint64_t path, const fmpq *t) {
    if (fmpq_sgn(t) < 0)
        return "a Brownian path has no negative times";
    fmpq_zero(result);
    if (fmpq_is_zero(t))
        return NULL;
    slong octave = rational_floor_log2(t);
    if (labs(octave) > BROWNIAN_MAX_OCTAVES)
        return "the time of a Brownian path is too large or too small";
    g_auto(Rational) scaled = RATIONAL_ZERO;
    rational_shift(scaled, t, 63 - octave);
    rational_round(scaled, FORMULA_FLOOR, scaled);
    double value = bridge(path, octave, fmpz_get_ui(fmpq_numref(scaled)) & INT64_MAX);
    slong odd = labs(octave) % 2;
    fmpq_set_si(result, (slong)ldexp(odd ? value * G_SQRT2 : value, VALUE_BITS), 1);
    rational_shift(result, result, (octave - odd) / 2 - VALUE_BITS);
    return NULL;
}

const char *random_draw(fmpq *result, FormulaKind kind, const fmpq *const *args, size_t count) {
    bool is_path = kind == FORMULA_BROWNIAN;
    uint64_t stream = absorb(is_path, count);
    for (size_t i = is_path; i < count; i++) {
        if (!fmpz_is_one(fmpq_denref(args[i])))
            return "a seed and the items of a key must be integers";
        stream = absorb_integer(stream, fmpq_numref(args[i]));
    }
    if (is_path)
        return brownian(result, stream, args[0]);
    fmpq_set_si(result, (slong)(stream >> 31 | 1), (ulong)1 << 33);
    return NULL;
}

const Formula *normal_draw(Algebra *algebra, FormulaKind kind, const Formula *const *args,
                           size_t count) {
    if (kind == FORMULA_BROWNIAN && args[0] == algebra->zero)
        return algebra->zero;
    for (size_t i = 0; i < count; i++)
        if (!formula_is_closed(args[i]))
            return algebra_intern(algebra, kind, args, count);
    g_autofree const fmpq **numbers = g_new0(const fmpq *, count);
    for (size_t i = 0; i < count; i++) {
        if (!formula_is_number(args[i]))
            return formula_undefined(algebra, "a random draw needs rational arguments");
        numbers[i] = args[i]->number;
    }
    g_auto(Rational) value = RATIONAL_ZERO;
    const char *fault = random_draw(value, kind, numbers, count);
    return fault ? formula_undefined(algebra, "%s", fault) : formula_number(algebra, value);
}
