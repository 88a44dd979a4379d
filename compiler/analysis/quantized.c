// Chooses the maps that gain from 16-bit integers, and rounds their weights.
//
// All the operands of a point share one step, so their sizes should be alike, and no larger than
// their effect. An input's offset is therefore taken off first, and each operand is scaled by the
// norm of its column.
#include "analysis/quantized.h"

#include "analysis/real_map.h"
#include "numeric/floats.h"

enum {
    // Below these, rounding the operands and padding the rows cost more than the integers save.
    LEAST_ROWS = 48,
    LEAST_COLUMNS = 32,
    LEAST_ENTRIES = 4096,
    MOST_ENTRIES_A_WEIGHT = 4,
    MOST_COLUMNS = 1 << 16,
    WEIGHT_NORM = 65000,
    EVEN_COLUMN_BITS = 2, // columns whose norms differ by so little are not scaled
    MOST_SCALE_BITS = 40,
};

#define LEAST_UNIT 0x1p-100L
#define MOST_UNIT 0x1p60L

static LayerFate fate_by_shape(const Affine *map) {
    size_t entries = map->rows * map->columns;
    if (map->rows < LEAST_ROWS || map->columns < LEAST_COLUMNS || entries < LEAST_ENTRIES)
        return LAYER_NARROW;
    if (affine_nonzeros(map) * MOST_ENTRIES_A_WEIGHT < entries)
        return LAYER_SPARSE;
    return map->columns > MOST_COLUMNS ? LAYER_EXTREME : LAYER_QUANTIZED;
}

// Each row counts the same, whatever its size. False if all are left at 1.
static bool choose_scales(const Affine *map, Real *storage, double *scales) {
    g_autofree Real *squares = g_new0(Real, map->columns);
    Real largest = 0;
    for (size_t i = 0; i < map->rows; i++) {
        RealRow row = map_row_convert(storage, map, i);
        for (size_t k = 0; k < row.count; k++)
            squares[row.columns[k]] += (storage[k] / row.largest) * (storage[k] / row.largest);
    }
    for (size_t j = 0; j < map->columns; j++)
        largest = MAX(largest, squares[j]);
    bool uneven = false;
    for (size_t j = 0; j < map->columns; j++) {
        Real share = sqrtl(squares[j] / largest);
        int bits = share > ldexpl(1, -MOST_SCALE_BITS) ? -ilogbl(share * 1.4) : MOST_SCALE_BITS;
        scales[j] = ldexp(1, -bits);
        uneven |= bits > EVEN_COLUMN_BITS;
    }
    for (size_t j = 0; !uneven && j < map->columns; j++)
        scales[j] = 1;
    return uneven;
}

// The middle of each input's range, where that is far from zero. False if all are left at 0.
static bool choose_centers(const IrInstruction *dense, const Box *inputs, double *centers) {
    bool any = false;
    for (size_t j = 0; inputs && j < dense->operand_count; j++) {
        if (dense->operands[j] >= inputs->count)
            continue;
        Interval side = inputs->sides[dense->operands[j]];
        double low = rational_nearest(side.low), high = rational_nearest(side.high);
        double middle = low / 2 + high / 2;
        if (fabs(middle) > MAX(high - low, FLT_MIN) && fabs(middle) < FLT_MAX)
            centers[j] = (float)middle;
        any |= centers[j] != 0;
    }
    return any;
}

static double centered_bias(const Affine *map, size_t row, const double *centers) {
    g_auto(Rational) sum = RATIONAL_ZERO;
    g_auto(Rational) center = RATIONAL_ZERO;
    fmpq_set(sum, map->bias + row);
    for (size_t k = map->row_start[row]; k < map->row_start[row + 1]; k++)
        if (centers[map->column[k]] != 0) {
            rational_set_double(center, centers[map->column[k]]);
            fmpq_addmul(sum, center, map->weight + k);
        }
    return rational_to_float(sum, FLOAT_F32, MPFR_RNDN);
}

// The least with which the integers keep within their limit and WEIGHT_NORM, however they round.
static Real row_unit(const Real *weights, size_t count) {
    Real squares = 0, largest = 0;
    for (size_t k = 0; k < count; k++) {
        squares += weights[k] * weights[k];
        largest = MAX(largest, fabsl(weights[k]));
    }
    Real step =
        MAX(sqrtl(squares) / (WEIGHT_NORM - sqrtl(count) / 2), largest / QUANTIZED_MOST_WEIGHT);
    return MAX(step * (1 + 0x1p-20L) / QUANTIZED_NORM, LEAST_UNIT);
}

// NULL if a constant is too large for f32. `inputs` is the domain of the instruction's function, or
// NULL.
static const QuantizedMap *quantize(Arena *arena, const IrInstruction *dense, const Box *inputs) {
    const Affine *map = dense->dense.map;
    size_t rows = map->rows, columns = map->columns;
    g_autofree Real *storage = g_new(Real, columns), *sizes = g_new0(Real, 3 * rows);
    int16_t *weights = ARENA_NEW(arena, int16_t, rows *columns);
    double *units = ARENA_NEW(arena, double, 2 * (rows + columns)), *biases = units + rows;
    double *centers = biases + rows, *scales = centers + columns;
    bool balanced = choose_scales(map, storage, scales);
    balanced |= choose_centers(dense, inputs, centers);
    for (size_t i = 0; i < rows; i++) {
        RealRow row = map_row_convert(storage, map, i);
        for (size_t k = 0; k < row.count; k++)
            storage[k] /= scales[row.columns[k]];
        Real unit = row_unit(storage, row.count), mass = 0, squares = 0, misses = 0;
        biases[i] = centered_bias(map, i, centers);
        if (!(row.largest < MOST_UNIT && unit < MOST_UNIT && fabs(biases[i]) <= FLT_MAX))
            return NULL;
        units[i] = (float)unit;
        Real step = units[i] * (Real)QUANTIZED_NORM;
        for (size_t k = 0; k < row.count; k++) {
            int16_t whole = (int16_t)lrint((double)(storage[k] / step));
            weights[i * columns + row.columns[k]] = whole;
            mass += abs(whole) * step;
            squares += (whole * step) * (whole * step);
            misses += (whole * step - storage[k]) * (whole * step - storage[k]);
        }
        // The slack covers the conversion of the weights, however small, and the sums above.
        sizes[i] = mass * (1 + 0x1p-40L);
        sizes[rows + i] = sqrtl(squares) * (1 + 0x1p-40L);
        sizes[2 * rows + i] = sqrtl(misses) + (sqrtl(misses) + sizes[rows + i] + step) * 0x1p-40L;
    }
    Real *kept = g_steal_pointer(&sizes); // an arena does not align them
    arena_defer(arena, g_free, kept);
    QuantizedMap result = {rows,   columns,  weights, units,       biases,         centers,
                           scales, balanced, kept,    kept + rows, kept + 2 * rows};
    return arena_copy(arena, &result, 1, sizeof result);
}

// A convolution applies its map at one position after another.
static bool slides(const IrFunction *function, size_t index) {
    const IrInstruction *first = function->instructions + index;
    return index + 1 < function->instruction_count && first[1].op == IR_DENSE &&
           first[1].dense.map == first->dense.map;
}

const QuantizedPlan *quantized_choose(Arena *arena, const IrProgram *program, const Box *domain) {
    QuantizedPlan *result = ARENA_NEW(arena, QuantizedPlan, 1);
    result->maps = arena_hash_table(arena, NULL, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t f = 0; f < program->function_count; f++) {
        const IrFunction *function = program->functions[f];
        const Box *inputs = function == ir_entry(program) ? domain : NULL;
        for (size_t i = 0; i < function->instruction_count; i++) {
            const IrInstruction *dense = function->instructions + i;
            if (dense->op != IR_DENSE || !g_hash_table_add(seen, (void *)dense->dense.map))
                continue;
            LayerFate fate = slides(function, i) ? LAYER_SLIDES : fate_by_shape(dense->dense.map);
            const QuantizedMap *map =
                fate == LAYER_QUANTIZED ? quantize(arena, dense, inputs) : NULL;
            if (map)
                g_hash_table_insert(result->maps, (void *)dense->dense.map, (void *)map);
            else if (fate == LAYER_QUANTIZED)
                fate = LAYER_EXTREME;
            result->counts[fate]++;
            result->weights[fate] += affine_nonzeros(dense->dense.map);
        }
    }
    return result;
}
