#include "analysis/real_map.h"

// With weights within 2^±200 and operands from 2^-700 to 1, no product leaves the normal range.
#define MODERATE_WEIGHT 0x1p200L
#define LEAST_OPERAND 0x1p-700L

typedef struct {
    double center, radius, error;
} Scaled;

struct RealMap {
    const Affine *source;
    RealRow *rows;
    double *weights;
    Scaled *operands;
    Real value_unit, error_unit;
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
        g_malloc0(sizeof(RealMap) + source->rows * sizeof(RealRow) +
                  count * (sizeof(Real) + sizeof(double)) + source->columns * sizeof(Scaled));
    map->source = source;
    map->rows = (RealRow *)(map + 1);
    Real *reals = (Real *)(map->rows + source->rows);
    map->weights = (double *)(reals + count);
    map->operands = (Scaled *)(map->weights + count);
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

Bounds real_map_row(const RealMap *map, Rounding *rounding, size_t index, const Bounds *operands) {
    const RealRow *row = &map->rows[index];
    if (!is_moderate(row))
        return lemma_linear(rounding, row, operands);
    const double *weights = map->weights + map->source->row_start[index];
    double center = 0, radius = 0, mass = 0, error = 0;
    for (size_t i = 0; i < row->count; i++) {
        const Scaled *x = &map->operands[row->columns[i]];
        center += weights[i] * x->center;
        mass += fabs(weights[i] * x->center);
        radius += fabs(weights[i]) * x->radius;
        error += fabs(weights[i]) * x->error;
    }
    Real unit = map->value_unit;
    RowSums sums = {center * unit, radius * unit, mass * unit, error * map->error_unit,
                    DBL_EPSILON};
    return lemma_summed_row(rounding, row, operands, &sums);
}
