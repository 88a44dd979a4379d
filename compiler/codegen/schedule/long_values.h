// Adds the steps of wide arithmetic to a draft. Unless it says otherwise, each function here is
// within one unit in the last place of the format that it is given, whatever its operands' formats.
#pragma once

#include "analysis/wide_plan.h"
#include "codegen/schedule/draft.h"

// Consecutive values of a draft: a long number, or one f64. It may have more limbs than its format
// needs, and has none if it is not there.
typedef struct {
    uint32_t first;
    int limbs;
    WideFormat format;
} LongValue;

// A lowered function, with the formats in which it takes and gives its values.
typedef struct {
    Callee callee;
    size_t input_count, output_count;
    const LongValue *inputs, *outputs;
} LongFunction;

typedef struct LongLowering {
    GHashTable *subroutines; // LongFunction, by LongKey
} LongLowering;

// What a subroutine depends on. It starts with its IrOp.
typedef struct {
    int32_t parts[3];
} LongKey;

// long_values.c: steps and functions.

LongLowering *long_lowering_new(Arena *arena);
// Something to compute, in as few limbs as hold the format.
LongValue long_value(WideFormat format);
LongValue long_float(uint32_t value);

// A table of int32_t. Each number is cut to its low limbs, which all have its sign.
GArray *long_table_new(void);
void long_table_add(GArray *table, int32_t entry);
void long_table_add_number(GArray *table, const fmpz_t number, int limbs);
// Gives `result` its place. The kind lacks only the lengths of operand and result.
LongValue long_step(Draft *draft, StepKind kind, LongValue result, const LongValue *operands,
                    size_t count, const GArray *table);

// Gives each of `inputs` its place.
Draft long_function_open(ShapeLowering *lowering, LongValue *inputs, size_t count);
const LongFunction *long_function_close(Draft *draft, const LongValue *inputs, size_t input_count,
                                        const LongValue *outputs, size_t output_count);
// Converts the operands. To be iterated, a function must give the formats that it takes.
void long_call(Draft *draft, const LongFunction *function, uint64_t iterations,
               const LongValue *operands, LongValue *results);
// NULL if there is none yet.
const LongFunction *long_subroutine(const Draft *draft, LongKey key);
const LongFunction *long_subroutine_keep(const Draft *draft, LongKey key,
                                         const LongFunction *function);

// long_sums.c: arithmetic.

// To the format and limbs of `like`. It is exact if that is fixed point and no coarser. An f64 is
// rounded to nearest.
LongValue long_convert(Draft *draft, LongValue v, LongValue like);
// An f64 that rounds to the nearest number of `type`.
LongValue long_output(Draft *draft, LongValue v, FloatType type);
// Exactly, in at least `limbs`.
LongValue long_widen(Draft *draft, LongValue v, int limbs);
// bias + the sum of weights[i] * operands[i], and its ReLU if `rectified`. Exact where the bias and
// every product are multiples of the result's last place.
LongValue long_sum(Draft *draft, LongValue result, const LongValue *operands, const fmpq *weights,
                   size_t count, const fmpq *bias, bool rectified);
// a + sign * b
LongValue long_pair(Draft *draft, LongValue result, LongValue a, int sign, LongValue b,
                    bool rectified);
// weight * v + bias. A power of two only changes the scale, and takes no step.
LongValue long_affine(Draft *draft, WideFormat format, LongValue v, const fmpq *weight,
                      const fmpq *bias);
// a * b + addend
LongValue long_product(Draft *draft, WideFormat format, LongValue a, LongValue b,
                       const fmpq *addend);
// v - floor(v), exactly.
LongValue long_fraction(Draft *draft, LongValue v);
LongValue long_pieces(Draft *draft, WideFormat format, LongValue v, const Polyline *line);
// slope * v below zero, and v above.
LongValue long_kink(Draft *draft, WideFormat format, LongValue v, const fmpq *slope);

// long_chords.c. The grid and the limit are exponents of two.
typedef struct {
    slong grid, limit;
} LongChords;

LongValue long_chord(Draft *draft, WideFormat format, LongValue v, LongChords chords);
// Half of chord(a + b) - chord(a) - chord(b), within one unit of 2^-scale.
LongValue long_chord_product(Draft *draft, WideFormat format, LongValue a, LongValue b,
                             LongChords chords);

// long_smooth.c: replaces each operand by its share of a softmax, within 2^-(scale + 2).
void long_shares(Draft *draft, LongValue *values, size_t count, int scale);
// The sigmoid, or if `odd` tanh, within two last places.
LongValue long_sigmoid(Draft *draft, WideFormat format, LongValue v, bool odd);
