// Sparse exact affine maps. Sums of many products are taken over a common denominator, since
// reducing a fraction costs far more than multiplying two integers.
#include "numeric/affine.h"

#include <string.h>

#include "numeric/rational.h"

#include <flint/fmpq_mat.h>

struct AffineBuilder {
    size_t columns;
    LinearSum open_row;
    GArray *row_start, *column, *weight, *bias;
};

AffineBuilder *affine_builder_new(size_t columns) {
    enum { FIRST_ROOM = 16 };
    AffineBuilder *builder = g_new(AffineBuilder, 1);
    *builder = (AffineBuilder){
        .columns = columns,
        .open_row = LINEAR_SUM_ZERO,
        .row_start = g_array_sized_new(FALSE, TRUE, sizeof(size_t), FIRST_ROOM),
        .column = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), FIRST_ROOM),
        .weight = g_array_sized_new(FALSE, FALSE, sizeof(fmpq), FIRST_ROOM),
        .bias = g_array_sized_new(FALSE, FALSE, sizeof(fmpq), FIRST_ROOM),
    };
    g_array_set_size(builder->row_start, 1);
    return builder;
}

static void free_rationals(GArray *values) {
    for (guint i = 0; i < values->len; i++)
        fmpq_clear(&g_array_index(values, fmpq, i));
    g_array_unref(values);
}

void affine_builder_free(AffineBuilder *builder) {
    if (!builder)
        return;
    linear_sum_clear(&builder->open_row);
    g_array_unref(builder->row_start);
    g_array_unref(builder->column);
    free_rationals(builder->weight);
    free_rationals(builder->bias);
    g_free(builder);
}

void affine_builder_add(AffineBuilder *builder, size_t column, const fmpq *weight) {
    g_assert(column < builder->columns && column <= UINT32_MAX);
    if (!fmpq_is_zero(weight))
        linear_sum_append(&builder->open_row, column, weight);
}

void affine_builder_add_form(AffineBuilder *builder, const fmpq *factor, LinearForm form) {
    linear_sum_add(&builder->open_row, factor, form);
}

// The row's numbers move to the builder's arrays.
void affine_builder_end_row(AffineBuilder *builder, const fmpq *bias) {
    LinearSum *sum = &builder->open_row;
    if (bias)
        fmpq_add(&sum->bias, &sum->bias, bias);
    LinearForm row = linear_sum_normalize(sum);
    g_assert(row.count == 0 || row.indices[row.count - 1] < builder->columns);
    g_array_append_vals(builder->column, row.indices, row.count);
    g_array_append_vals(builder->weight, row.weights, row.count);
    g_array_append_vals(builder->bias, row.bias, 1);
    size_t end = builder->weight->len;
    g_array_append_val(builder->row_start, end);
    sum->count = 0;
    fmpq_init(&sum->bias);
}

typedef struct {
    uint32_t *column;
    fmpq *weight;
    size_t count;
} Adopted;

static void free_adopted(gpointer data) {
    Adopted *adopted = data;
    for (size_t i = 0; i < adopted->count; i++)
        fmpq_clear(adopted->weight + i);
    g_free(adopted->weight);
    g_free(adopted->column);
}

// A large map keeps the builder's own buffers, so that its weights are never held twice.
static void keep_weights(AffineBuilder *builder, Affine *map, Arena *arena) {
    enum { MOST_COPIED = 1 << 16 };
    size_t count = builder->weight->len;
    map->row_start = arena_copy(arena, map->row_start, map->rows + 1, sizeof(size_t));
    if (count <= MOST_COPIED) {
        map->column = arena_copy(arena, map->column, count, sizeof(uint32_t));
        map->weight = arena_constant_rationals(arena, map->weight, count);
        return;
    }
    Adopted *adopted = ARENA_NEW(arena, Adopted, 1);
    *adopted =
        (Adopted){g_realloc_n(g_array_steal(builder->column, NULL), count, sizeof(uint32_t)),
                  g_realloc_n(g_array_steal(builder->weight, NULL), count, sizeof(fmpq)), count};
    arena_defer(arena, free_adopted, adopted);
    map->column = adopted->column;
    map->weight = adopted->weight;
}

static guint hash_contents(const Affine *map) {
    guint hash = hash_combine(map->rows, map->columns);
    for (size_t row = 0; row < map->rows; row++) {
        hash = hash_combine(hash, rational_hash(map->bias + row));
        for (size_t k = map->row_start[row]; k < map->row_start[row + 1]; k++)
            hash = hash_combine(hash, map->column[k] + rational_hash(map->weight + k));
    }
    return hash;
}

Affine affine_builder_peek(const AffineBuilder *builder) {
    Affine map = {builder->bias->len,
                  builder->columns,
                  (const size_t *)builder->row_start->data,
                  (const uint32_t *)builder->column->data,
                  (const fmpq *)builder->weight->data,
                  (const fmpq *)builder->bias->data,
                  0};
    map.hash = hash_contents(&map);
    return map;
}

static bool same_weights(const Affine *a, const Affine *b) {
    bool same = a->rows == b->rows && a->columns == b->columns &&
                memcmp(a->row_start, b->row_start, (a->rows + 1) * sizeof(size_t)) == 0;
    for (size_t k = 0; same && k < affine_nonzeros(a); k++)
        same = a->column[k] == b->column[k] && fmpq_equal(a->weight + k, b->weight + k);
    return same;
}

const Affine *affine_builder_finish_like(AffineBuilder *builder, Arena *arena, const Affine *like) {
    Affine map = affine_builder_peek(builder);
    if (like && same_weights(&map, like))
        map = (Affine){map.rows,     map.columns, like->row_start, like->column,
                       like->weight, map.bias,    map.hash};
    else
        keep_weights(builder, &map, arena);
    map.bias = arena_constant_rationals(arena, map.bias, map.rows);
    affine_builder_free(builder);
    return arena_copy(arena, &map, 1, sizeof map);
}

const Affine *affine_builder_finish(AffineBuilder *builder, Arena *arena) {
    return affine_builder_finish_like(builder, arena, NULL);
}

void affine_builder_add_row(AffineBuilder *builder, const Affine *map, size_t row,
                            size_t first_column, const fmpq *factor) {
    for (size_t k = map->row_start[row]; k < map->row_start[row + 1]; k++)
        linear_sum_append_product(&builder->open_row, first_column + map->column[k],
                                  map->weight + k, factor ? factor : EXACT_ONE);
}

const Affine *affine_diagonal(Arena *arena, size_t dimension, const fmpq *scales,
                              const fmpq *shifts) {
    AffineBuilder *builder = affine_builder_new(dimension);
    for (size_t i = 0; i < dimension; i++) {
        affine_builder_add(builder, i, scales ? scales + i : EXACT_ONE);
        affine_builder_end_row(builder, shifts ? shifts + i : NULL);
    }
    return affine_builder_finish(builder, arena);
}

const Affine *affine_identity(Arena *arena, size_t dimension) {
    return affine_diagonal(arena, dimension, NULL, NULL);
}

const Affine *affine_scale(Arena *arena, const Affine *map, const fmpq *weight_factor,
                           const fmpq *bias_factor) {
    AffineBuilder *builder = affine_builder_new(map->columns);
    g_auto(Rational) bias = RATIONAL_ZERO;
    for (size_t row = 0; row < map->rows; row++) {
        affine_builder_add_row(builder, map, row, 0, weight_factor);
        fmpq_mul(bias, bias_factor, map->bias + row);
        affine_builder_end_row(builder, bias);
    }
    return affine_builder_finish(builder, arena);
}

static size_t count_products(const Affine *outer, const Affine *inner) {
    size_t products = 0;
    for (size_t k = 0; k < affine_nonzeros(outer); k++)
        products += inner->row_start[outer->column[k] + 1] - inner->row_start[outer->column[k]];
    return products;
}

// What FLINT's matrix product costs, in sparse products.
static double dense_work(const Affine *outer, const Affine *inner) {
    double rows = (double)outer->rows, middle = (double)inner->rows,
           columns = (double)inner->columns;
    return rows * middle * columns / 32 + 2 * (rows * middle + middle * columns + rows * columns);
}

size_t affine_compose_work(const Affine *outer, const Affine *inner) {
    return (size_t)MIN((double)count_products(outer, inner), dense_work(outer, inner));
}

static void init_matrix(fmpq_mat_t matrix, const Affine *map) {
    fmpq_mat_init(matrix, map->rows, map->columns);
    for (size_t row = 0; row < map->rows; row++)
        for (size_t k = map->row_start[row]; k < map->row_start[row + 1]; k++)
            fmpq_set(fmpq_mat_entry(matrix, row, map->column[k]), map->weight + k);
}

static void add_dense_product(AffineBuilder *builder, const Affine *outer, const Affine *inner,
                              const fmpq *bias) {
    fmpq_mat_t left, right, product;
    init_matrix(left, outer);
    init_matrix(right, inner);
    fmpq_mat_init(product, outer->rows, inner->columns);
    fmpq_mat_mul(product, left, right);
    for (size_t row = 0; row < outer->rows; row++) {
        for (size_t column = 0; column < inner->columns; column++)
            affine_builder_add(builder, column, fmpq_mat_entry(product, row, column));
        affine_builder_end_row(builder, bias + row);
    }
    fmpq_mat_clear(left);
    fmpq_mat_clear(right);
    fmpq_mat_clear(product);
}

const Affine *affine_compose(Arena *arena, const Affine *outer, const Affine *inner) {
    g_assert(outer->columns == inner->rows);
    g_autoptr(Arena) scratch = arena_new();
    fmpq *bias = arena_rationals(scratch, outer->rows);
    affine_apply(outer, bias, inner->bias);
    AffineBuilder *builder = affine_builder_new(inner->columns);
    if (dense_work(outer, inner) < (double)count_products(outer, inner)) {
        add_dense_product(builder, outer, inner, bias);
        return affine_builder_finish(builder, arena);
    }
    for (size_t row = 0; row < outer->rows; row++) {
        for (size_t k = outer->row_start[row]; k < outer->row_start[row + 1]; k++)
            affine_builder_add_row(builder, inner, outer->column[k], 0, outer->weight + k);
        affine_builder_end_row(builder, bias + row);
    }
    return affine_builder_finish(builder, arena);
}

const Affine *affine_transpose(Arena *arena, const Affine *map) {
    size_t count = affine_nonzeros(map);
    g_autofree size_t *ends = g_new0(size_t, map->columns + 1);
    g_autofree size_t *entries = g_new0(size_t, count + 1);
    g_autofree uint32_t *rows = g_new0(uint32_t, count + 1);
    for (size_t k = 0; k < count; k++)
        ends[map->column[k] + 1]++;
    for (size_t column = 0; column < map->columns; column++)
        ends[column + 1] += ends[column];
    for (size_t row = 0; row < map->rows; row++) {
        for (size_t k = map->row_start[row]; k < map->row_start[row + 1]; k++) {
            rows[ends[map->column[k]]] = row;
            entries[ends[map->column[k]]++] = k;
        }
    }
    AffineBuilder *builder = affine_builder_new(map->rows);
    for (size_t column = 0, k = 0; column < map->columns; column++) {
        for (; k < ends[column]; k++)
            affine_builder_add(builder, rows[k], map->weight + entries[k]);
        affine_builder_end_row(builder, NULL);
    }
    return affine_builder_finish(builder, arena);
}

bool affine_equal(const Affine *a, const Affine *b) {
    if (a == b)
        return true;
    if (a->hash != b->hash || a->rows != b->rows || a->columns != b->columns)
        return false;
    for (size_t row = 0; row < a->rows; row++)
        if (!linear_form_equal(affine_row(a, row), affine_row(b, row)))
            return false;
    return true;
}

// The least common denominator, unless it is much longer than the longest of them.
static bool common_denominator(fmpz_t common, const fmpq *values, size_t count) {
    flint_bitcnt_t longest = 0;
    fmpz_one(common);
    for (size_t i = 0; i < count; i++) {
        const fmpz *denominator = fmpq_denref(values + i);
        if (fmpz_divisible(common, denominator))
            continue;
        fmpz_lcm(common, common, denominator);
        longest = MAX(longest, fmpz_bits(denominator));
        if (fmpz_bits(common) > 2 * (longest + FLINT_BITS))
            return false;
    }
    return true;
}

static void numerator_over(fmpz_t numerator, const fmpq *value, const fmpz_t denominator) {
    fmpz_divexact(numerator, denominator, fmpq_denref(value));
    fmpz_mul(numerator, numerator, fmpq_numref(value));
}

// y = the row's weights times x, where x is `numerators` over `denominator`.
static bool integer_row_product(const Affine *map, size_t row, fmpq *y, const fmpz *numerators,
                                const fmpz_t denominator) {
    size_t start = map->row_start[row], end = map->row_start[row + 1];
    g_auto(Integer) common = INTEGER_ZERO;
    if (!common_denominator(common, map->weight + start, end - start))
        return false;
    g_auto(Integer) weight = INTEGER_ZERO;
    fmpz_zero(fmpq_numref(y));
    for (size_t k = start; k < end; k++) {
        if (fmpz_is_zero(numerators + map->column[k]))
            continue;
        numerator_over(weight, map->weight + k, common);
        fmpz_addmul(fmpq_numref(y), numerators + map->column[k], weight);
    }
    fmpz_mul(fmpq_denref(y), common, denominator);
    fmpq_canonicalise(y);
    return true;
}

void affine_apply(const Affine *map, fmpq *y, const fmpq *x) {
    g_auto(Integer) denominator = INTEGER_ZERO;
    fmpz *numerators = NULL;
    if (affine_nonzeros(map) > 2 * MAX(map->rows, map->columns) &&
        common_denominator(denominator, x, map->columns)) {
        numerators = _fmpz_vec_init(map->columns);
        for (size_t i = 0; i < map->columns; i++)
            numerator_over(numerators + i, x + i, denominator);
    }
    for (size_t row = 0; row < map->rows; row++) {
        if (numerators && integer_row_product(map, row, y + row, numerators, denominator)) {
            fmpq_add(y + row, y + row, map->bias + row);
            continue;
        }
        fmpq_set(y + row, map->bias + row);
        for (size_t k = map->row_start[row]; k < map->row_start[row + 1]; k++)
            if (!fmpq_is_zero(x + map->column[k]))
                fmpq_addmul(y + row, map->weight + k, x + map->column[k]);
    }
    if (numerators)
        _fmpz_vec_clear(numerators, map->columns);
}
