#include "analysis/real_map.h"

// With weights within 2^±200 and operands from 2^-700 to 1, no product leaves the normal range.
#define MODERATE_WEIGHT 0x1p200L
#define LEAST_OPERAND 0x1p-700L
// Beside a rounding error of this size, all that underflows in doubles is within REAL_SLACK.
#define LEAST_PLAIN_ERROR 0x1p-700

typedef struct {
    double center, radius, error;
} Scaled;

typedef struct {
    double center, radius, mass, error;
} PlainSums;

// A row's constants in one floating-point type. The share is NaN if doubles don't suit the row.
typedef struct {
    double bias, largest, share, rest, slack;
} PlainRow;

struct RealMap {
    const Affine *source;
    RealRow *rows;
    double *weights;
    Scaled *operands;
    Real value_unit, error_unit;
    bool has_plain_units; // both are normal doubles
    double plain_value_unit, plain_error_unit;
    PlainRow *plain;
    int plain_digits; // of the type that `plain` is for
};

RealRow map_row_convert(Real *storage, const Affine *map, size_t row) {
    size_t start = map->row_start[row], count = map->row_start[row + 1] - start;
    if (count == 0)
        return row_convert(storage, NULL, NULL, 0, &map->bias[row]);
    return row_convert(storage, map->weight + start, map->column + start, count, &map->bias[row]);
}

static bool is_moderate(const RealRow *row) {
    return row->largest <= MODERATE_WEIGHT && row->smallest >= 1 / MODERATE_WEIGHT;
}

RealMap *real_map_new(const Affine *source) {
    size_t count = affine_nonzeros(source);
    RealMap *map =
        g_malloc0(sizeof(RealMap) + source->rows * (sizeof(RealRow) + sizeof(PlainRow)) +
                  count * (sizeof(Real) + sizeof(double)) + source->columns * sizeof(Scaled));
    map->source = source;
    map->rows = (RealRow *)(map + 1);
    Real *reals = (Real *)(map->rows + source->rows);
    map->weights = (double *)(reals + count);
    map->operands = (Scaled *)(map->weights + count);
    map->plain = (PlainRow *)(map->operands + source->columns);
    for (size_t row = 0; row < source->rows; row++) {
        size_t start = source->row_start[row];
        map->rows[row] = map_row_convert(reals + start, source, row);
        for (size_t i = start; is_moderate(&map->rows[row]) && i < source->row_start[row + 1]; i++)
            map->weights[i] = (double)reals[i];
    }
    return map;
}

void real_map_load(RealMap *map, const Bounds *operands) {
    size_t count = map->source->columns;
    map->value_unit = map->error_unit = REAL_TINY;
    for (size_t i = 0; i < count; i++) {
        map->value_unit = MAX(map->value_unit, bounds_magnitude(operands[i]));
        map->error_unit = MAX(map->error_unit, operands[i].error);
    }
    map->plain_value_unit = (double)map->value_unit;
    map->plain_error_unit = (double)map->error_unit;
    map->has_plain_units = isnormal(map->plain_value_unit) && isnormal(map->plain_error_unit);
    Real per_value = 1 / map->value_unit / 2, per_error = 1 / map->error_unit;
    for (size_t i = 0; i < count; i++) {
        Real center = (operands[i].low + operands[i].high) * per_value;
        Real radius = (operands[i].high - operands[i].low) * per_value;
        Real error = operands[i].error * per_error;
        Real lost = bounds_magnitude(operands[i]) > 0 ? LEAST_OPERAND : 0;
        map->operands[i] = (Scaled){fabsl(center) < lost ? 0 : (double)center,
                                    (double)(radius + 2 * lost), (double)(error + lost)};
    }
}

static inline void add_term(PlainSums *sums, double weight, const Scaled *x) {
    sums->center += weight * x->center;
    sums->mass += fabs(weight * x->center);
    sums->radius += fabs(weight) * x->radius;
    sums->error += fabs(weight) * x->error;
}

static inline PlainSums sum_row(const RealMap *map, size_t index) {
    const RealRow *row = &map->rows[index];
    const double *weights = map->weights + map->source->row_start[index];
    PlainSums sums = {0};
    for (size_t i = 0; i < row->count; i++)
        add_term(&sums, weights[i], &map->operands[row->columns[i]]);
    return sums;
}

Bounds real_map_row(const RealMap *map, Rounding *rounding, size_t index, const Bounds *operands) {
    const RealRow *row = &map->rows[index];
    if (!is_moderate(row))
        return lemma_linear(rounding, row, operands);
    PlainSums scaled = sum_row(map, index);
    Real unit = map->value_unit;
    RowSums sums = {scaled.center * unit, scaled.radius * unit, scaled.mass * unit,
                    scaled.error * map->error_unit, DBL_EPSILON};
    return lemma_summed_row(rounding, row, operands, &sums);
}

// As RealRow.
typedef struct {
    size_t count;
    double bias, smallest, largest;
    slong weight_digits, bias_digits;
} PlainFacts;

// The terms of linear_rounding in lemmas.c, for a row with no subnormal constant.
static inline PlainRow plain_row(const Rounding *rounding, PlainFacts row) {
    double unit = (double)rounding->unit, tiny = (double)rounding->tiny, bias = fabs(row.bias);
    bool has_bias = row.bias_digits > 0;
    double additions = MAX((double)(row.count + has_bias) - 1, 0);
    double steps = additions + (row.weight_digits > rounding->digits) + (row.weight_digits > 1);
    if (row.largest > (double)MODERATE_WEIGHT ||
        row.smallest < MAX(1 / (double)MODERATE_WEIGHT, 4 * tiny) ||
        (has_bias && bias < 4 * tiny) || steps * unit >= 0.5)
        return (PlainRow){.share = NAN};
    double chain = additions * unit / (1 - additions * unit);
    double absolute = (row.bias_digits > rounding->digits ? unit * bias : 0) +
                      ((double)row.count + additions) * tiny;
    return (PlainRow){row.bias, row.largest, steps * unit / (1 - steps * unit),
                      chain * bias + (1 + chain) * absolute,
                      (double)REAL_SLACK + (double)row.count * DBL_EPSILON};
}

// The steps of lemma_summed_row, with its slack. Each result takes at most 16 more roundings to
// double here, and each step outward is worth 32 of them, of which the constants need 10.
static inline bool finish_plain(Rounding *rounding, const PlainRow *row, PlainSums sums,
                                bool rectified, Bounds *result) {
    const double step = (double)REAL_SLACK;
    double mass = (sums.mass + sums.radius) * (1 + row->slack), size = mass + fabs(row->bias);
    double center = sums.center + row->bias, radius = sums.radius + row->slack * size;
    double rounded = (row->share * mass + row->rest) * (1 + step);
    double low = center - radius - rounded, high = center + radius + rounded;
    low -= fabs(low) * step;
    high += fabs(high) * step;
    double error = (sums.error * (1 + row->slack) + rounded) * (1 + step);
    double width = (high - low) * (1 + step), magnitude = MAX(-low, high);
    if (!(rounded >= LEAST_PLAIN_ERROR && size + rounded + width + error <= DBL_MAX) ||
        MIN(fabs(low), fabs(high)) < magnitude / LOPSIDED_RATIO)
        return false;
    double peak = MAX(MAX(row->largest, size + rounded), magnitude);
    if (peak > rounding->peak)
        rounding->peak = peak;
    error = MIN(error, width);
    if (rectified) {
        low = MAX(low, 0);
        high = MAX(high, 0);
        error = MIN(error, high);
    }
    *result = (Bounds){low, high, error};
    return true;
}

bool real_map_plain_row(RealMap *map, Rounding *rounding, size_t index, bool rectified,
                        Bounds *result) {
    if (rounding->fixed || !map->has_plain_units)
        return false;
    for (size_t i = 0; map->plain_digits != rounding->digits && i < map->source->rows; i++) {
        const RealRow *row = &map->rows[i];
        map->plain[i] = plain_row(
            rounding, (PlainFacts){row->count, (double)row->bias, (double)row->smallest,
                                   (double)row->largest, row->weight_digits, row->bias_digits});
    }
    map->plain_digits = rounding->digits;
    PlainSums sums = sum_row(map, index);
    double unit = map->plain_value_unit;
    sums = (PlainSums){sums.center * unit, sums.radius * unit, sums.mass * unit,
                       sums.error * map->plain_error_unit};
    return finish_plain(rounding, &map->plain[index], sums, rectified, result);
}

// As real_from_rational, and rounded once more.
static inline double plain_from_rational(const fmpq *value) {
    fmpz numerator = *fmpq_numref(value), denominator = *fmpq_denref(value);
    return COEFF_IS_MPZ(numerator) || COEFF_IS_MPZ(denominator)
               ? (double)real_from_rational(value)
               : (double)numerator / (double)denominator;
}

bool real_row_plain(Rounding *rounding, LinearForm form, const Bounds *operands, Bounds *result) {
    if (rounding->fixed)
        return false;
    PlainFacts facts = {form.count, plain_from_rational(form.bias), INFINITY,
                        .bias_digits = rational_digits(form.bias)};
    PlainSums sums = {0};
    for (size_t i = 0; i < form.count; i++) {
        const Bounds *x = &operands[form.indices ? form.indices[i] : i];
        double weight = plain_from_rational(form.weights + i);
        slong digits = rational_digits(form.weights + i);
        facts.smallest = MIN(facts.smallest, fabs(weight));
        facts.largest = MAX(facts.largest, fabs(weight));
        facts.weight_digits = MAX(facts.weight_digits, digits);
        add_term(&sums, weight,
                 &(Scaled){(double)(x->low + x->high) / 2, (double)(x->high - x->low) / 2,
                           (double)x->error});
    }
    PlainRow plain = plain_row(rounding, facts);
    return finish_plain(rounding, &plain, sums, false, result);
}
