#include "analysis/unroll_matrix.h"

#include "analysis/lanes.h"
#include "numeric/floats.h"

// A matrix is kept full if it has this many rows, and one entry in so many is not zero.
enum { LEAST_FULL_ROWS = 2, FULL_ONE_IN = 4 };

double unroll_number(const fmpq *number, bool *exact) {
    const fmpz most = (fmpz)1 << 53, above = number->num, below = number->den;
    if (!COEFF_IS_MPZ(above) && !COEFF_IS_MPZ(below) && ABS(above) <= most && below <= most) {
        *exact &= (below & (below - 1)) == 0;
        return (double)above / (double)below;
    }
    double nearest = rational_nearest(number);
    *exact &= isnormal(nearest) && rational_digits(number) <= DBL_MANT_DIG;
    return nearest == 0 ? fmpq_sgn(number) * DBL_TRUE_MIN : nearest;
}

const UnrolledMatrix *unroll_map(Arena *arena, const Affine *map) {
    UnrolledMatrix *matrix = ARENA_NEW(arena, UnrolledMatrix, 1);
    *matrix = (UnrolledMatrix){map->rows,  map->columns, true, true, .row_start = map->row_start,
                               map->column};
    size_t count = affine_nonzeros(map);
    if (map->rows >= LEAST_FULL_ROWS && count > map->rows &&
        count * FULL_ONE_IN >= map->rows * map->columns)
        matrix->stride = (map->rows + LANE_COUNT - 1) / LANE_COUNT * LANE_COUNT;
    size_t room = matrix->stride ? matrix->stride * map->columns : count;
    double *weight = (double *)lanes_new(arena, (room + LANE_COUNT - 1) / LANE_COUNT);
    double *bias = ARENA_NEW(arena, double, map->rows);
    for (size_t row = 0; row < map->rows; row++) {
        bias[row] = unroll_number(map->bias + row, &matrix->exact);
        for (size_t i = map->row_start[row]; i < map->row_start[row + 1]; i++)
            weight[matrix->stride ? map->column[i] * matrix->stride + row : i] =
                unroll_number(map->weight + i, &matrix->exact);
    }
    for (size_t i = 0; i < room + map->rows; i++) {
        double size = fabs(i < room ? weight[i] : bias[i - room]);
        matrix->single &= matrix->exact && size <= FLT_MAX && (float)size == size;
        matrix->largest = MAX(matrix->largest, size);
    }
    matrix->weight = weight;
    matrix->bias = bias;
    return matrix;
}

const UnrolledMatrix *unroll_row(Arena *arena, uint32_t count, const fmpq *weights,
                                 const fmpq *bias) {
    size_t *row_start = ARENA_NEW(arena, size_t, 2);
    uint32_t *columns = ARENA_NEW(arena, uint32_t, count);
    row_start[1] = count;
    for (uint32_t i = 0; i < count; i++)
        columns[i] = i;
    return unroll_map(arena, &(Affine){1, count, row_start, columns, weights, bias, 0});
}
