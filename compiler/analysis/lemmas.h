// One error lemma for each operation of the IR.
//
// A lemma maps its operands' bounds to its result's in two steps. The operation itself maps the
// interval to its image, and multiplies the error by its Lipschitz constant there. The arithmetic
// then adds the rounding of the operation's recipe to the error and to both ends of the interval.
#pragma once

#include "analysis/bounds.h"
#include "ir/ir.h"

// Floating point rounds z to within unit * |z| + tiny. Since `tiny` is the least normal number,
// that holds with gradual underflow, and when subnormal results or operands are flushed to zero.
// Fixed point computes in steps, each within WIDE_STEP_ERROR units in its result's last place.
typedef struct {
    bool fixed;
    int digits;
    Real unit, tiny, largest;
    Real ulp;  // fixed point: of the result at hand; 0 is exact arithmetic
    Real peak; // the largest magnitude yet of anything that must not overflow; may be infinite
} Rounding;

Rounding rounding_for_float(FloatType type);

// One affine form, with its constants converted.
typedef struct {
    size_t count;
    const uint32_t *columns; // into the operands; NULL is 0, 1, 2, ...
    const Real *weights;
    Real bias, smallest, largest; // the last two of the absolute weights
    slong weight_digits, bias_digits;
} RealRow;

// `storage` takes the `count` converted weights.
RealRow row_convert(Real *storage, const fmpq *weights, const uint32_t *columns, size_t count,
                    const fmpq *bias);

// Over a row's terms, the sums of weight * center, |weight| * radius, |weight * center| and
// |weight| * error, taken in a type with this epsilon.
typedef struct {
    Real center, radius, mass, error;
    Real epsilon;
} RowSums;

// A curve with its constants converted. Piece i ends at knot i, so the tails are 0 and `count`.
typedef struct {
    const IrCurve *source;
    const Real *knots, *values;
    const Real *slopes; // of each piece
    const Real *bends;  // the absolute weight of each hinge
    Real largest;       // of all these
    Real steepest;
    slong knot_digits;
} RealCurve;

// Free it with g_free.
RealCurve *curve_convert(const IrCurve *curve);

// A number of the type `from` enters the arithmetic.
Bounds lemma_input(Rounding *rounding, Bounds x, FloatType from);
// In a wide plan, a value takes another format: as an argument, or an operand of the other kind.
Bounds lemma_conversion(Rounding *rounding, Bounds v);
Bounds lemma_linear(Rounding *rounding, const RealRow *row, const Bounds *operands);
Bounds lemma_summed_row(Rounding *rounding, const RealRow *row, const Bounds *operands,
                        const RowSums *sums);
Bounds lemma_relu(Bounds v);
Bounds lemma_leaky(Rounding *rounding, Bounds v, const fmpq *leak);
Bounds lemma_curve(Rounding *rounding, Bounds v, const RealCurve *curve);

// An instruction at work, in a call of its function.
typedef struct {
    const IrInstruction *instruction;
    const Bounds *v;    // of its operands
    Rounding *rounding; // of its first result
    struct Analysis *analysis;
    struct WideFormat *formats; // of its results, or NULL
    Bounds *results;
} LemmaSite;

// Gives the first result, and fills in any others.
typedef Bounds Lemma(const LemmaSite *site);
#define DECLARE_LEMMA(NAME, name) Lemma name##_lemma;
IR_OPERATIONS(DECLARE_LEMMA)
#undef DECLARE_LEMMA
// The result of an operation that may be undefined there.
Bounds lemma_undefined(const LemmaSite *site);
enum { LOPSIDED_RATIO = 1024 };
// Narrows a sum with one end near zero, which the rounding of the other would swamp: a variance
// stays positive. NULL indices are 0, 1, 2, ...
Bounds lemma_positive_sum(const Rounding *rounding, LinearForm form, const Bounds *operands,
                          Bounds sum);
// Holds for each of the results.
Bounds lemma_softmax(Rounding *rounding, const Bounds *operands, size_t count);

// What the lemmas share.

enum { ROOT_UNITS = 2 }; // the relative error of a square root

// (1 + unit)^count - 1, or more: the relative error of `count` roundings in a row.
Real rounding_chain(const Rounding *rounding, size_t count);
// The error of `count` fixed-point steps.
Real rounding_steps(const Rounding *rounding, int count);
// The error of a floating-point constant whose significand has `digits` digits.
Real rounding_constant(const Rounding *rounding, Real value, slong digits);
void rounding_note_peak(Rounding *rounding, Real magnitude);
// The second step of every lemma.
Bounds rounding_apply(Rounding *rounding, Bounds image, Real error);
