#include "ir/bundles.h"

enum {
    // A row with fewer terms than this that are not zero, or under a quarter, is taken term by
    // term.
    LEAST_BLOCK = 6,
    // Of the directions that one loop scales, which then loads each factor once.
    MOST_SCALED = 8,
};

struct IrBundleKit {
    IrBuilder *builder;
    Arena *arena;
    GHashTable *weights[2]; // Affine by Affine: as it is but for the bias, and transposed
    const IrFunction *scalers[MOST_SCALED + 1], *adder;
};

IrBundle ir_bundle_new(size_t directions, size_t length) {
    IrBundle bundle = {g_new(IrTerm, directions * length + 1), directions, length};
    for (size_t i = 0; i < directions * length; i++)
        bundle.terms[i] = ir_term_constant(EXACT_ZERO);
    return bundle;
}

void ir_bundle_clear(IrBundle *bundle) {
    g_clear_pointer(&bundle->terms, g_free);
}

IrBundleKit *ir_bundle_kit_new(IrBuilder *builder) {
    Arena *arena = ir_builder_arena(builder);
    IrBundleKit kit = {
        builder, arena,
        .weights = {arena_hash_table(arena, NULL, NULL), arena_hash_table(arena, NULL, NULL)}};
    return arena_copy(arena, &kit, 1, sizeof kit);
}

static const Affine *weights_of(IrBundleKit *kit, const Affine *map, bool transposed) {
    const Affine *weights = g_hash_table_lookup(kit->weights[transposed], map);
    if (!weights) {
        weights = transposed ? affine_transpose(kit->arena, map)
                             : affine_scale(kit->arena, map, EXACT_ONE, EXACT_ZERO);
        g_hash_table_insert(kit->weights[transposed], (void *)map, (void *)weights);
    }
    return weights;
}

static bool is_constant(const IrTerm *row, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (!ir_term_is_constant(row[i]))
            return false;
    return true;
}

static bool fills_a_block(const IrTerm *row, size_t length) {
    size_t nonzeros = 0;
    for (size_t i = 0; i < length; i++)
        nonzeros += !ir_term_is_zero(row[i]);
    return nonzeros >= LEAST_BLOCK && 4 * nonzeros >= length;
}

// Row by row, which folds constants and leaves out zeros.
static void apply_by_rows(IrTerms *terms, const Affine *map, const IrTerm *x, IrTerm *y) {
    g_autofree IrTerm *operands = g_new(IrTerm, map->columns + 1);
    for (size_t row = 0; row < map->rows; row++) {
        LinearForm form = affine_row(map, row);
        ir_gather(operands, x, sizeof *x, form.indices, form.count);
        y[row] = ir_term_sum(terms, form.weights, operands, form.count);
    }
}

static void apply_as_block(IrTerms *terms, const Affine *map, const IrTerm *x, IrTerm *y) {
    IrInstruction dense = {.op = IR_DENSE, .operand_count = map->columns, .dense.map = map};
    IrValue first = ir_terms_append(terms, dense, x);
    for (size_t row = 0; row < map->rows; row++) {
        LinearForm form = affine_row(map, row);
        for (uint32_t k = 0; k < form.count && ir_term_is_zero(y[row]); k++)
            if (!ir_term_is_zero(x[form.indices[k]]))
                y[row] = ir_term_of(first + row);
    }
}

// Whether most of the map's weights meet operands that are zero.
static bool mostly_idle(const Affine *map, const IrTerm *x) {
    size_t busy = 0;
    for (size_t k = 0; k < affine_nonzeros(map); k++)
        busy += !ir_term_is_zero(x[map->column[k]]);
    return 16 * busy < affine_nonzeros(map);
}

IrBundle ir_bundle_apply(IrBundleKit *kit, IrTerms *terms, const Affine *map, bool transposed,
                         IrBundle x) {
    IrBundle y = ir_bundle_new(x.directions, transposed ? map->columns : map->rows);
    for (size_t d = 0; d < x.directions; d++) {
        const IrTerm *row = ir_bundle_row(x, d);
        if (ir_terms_are_zero(row, x.length))
            continue;
        const Affine *weights = weights_of(kit, map, transposed);
        bool by_rows = is_constant(row, x.length) || mostly_idle(weights, row);
        (by_rows ? apply_by_rows : apply_as_block)(terms, weights, row, ir_bundle_row(y, d));
    }
    return y;
}

// Constants become one block, as a map of a single column, instead of one value each.
static void load_constants(IrBundleKit *kit, IrTerms *terms, IrTerm **rows, size_t count,
                           size_t length) {
    g_autoptr(GPtrArray) constants = g_ptr_array_new();
    for (size_t d = 0; d < count; d++)
        for (size_t i = 0, all = is_constant(rows[d], length) ? length : 0; i < all; i++)
            g_ptr_array_add(constants, rows[d] + i);
    if (constants->len == 0)
        return;
    AffineBuilder *column = affine_builder_new(1);
    for (guint i = 0; i < constants->len; i++) {
        affine_builder_add(column, 0, ((const IrTerm *)constants->pdata[i])->bias);
        affine_builder_end_row(column, NULL);
    }
    IrInstruction dense = {
        .op = IR_DENSE, .operand_count = 1, .dense.map = affine_builder_finish(column, kit->arena)};
    IrTerm one = ir_term_constant(EXACT_ONE);
    IrValue first = ir_terms_append(terms, dense, &one);
    for (guint i = 0; i < constants->len; i++) {
        IrTerm *constant = constants->pdata[i];
        *constant = ir_term_of(first + i);
    }
}

// Maps `callee` over the rows, and gives its first result.
static IrValue map_rows(IrTerms *terms, const IrFunction *callee, const IrTerm *const *rows,
                        size_t length) {
    g_autofree IrTerm *operands = g_new(IrTerm, callee->input_count * length);
    for (size_t i = 0; i < callee->input_count; i++)
        memcpy(operands + i * length, rows[i], length * sizeof(IrTerm));
    IrInstruction map = {
        .op = IR_MAP, .operand_count = callee->input_count * length, .call = {callee, 1}};
    return ir_terms_append(terms, map, operands);
}

// (t_1, ..., t_count, factor) to each t times the factor.
static const IrFunction *scaler(IrBundleKit *kit, uint32_t count) {
    if (!kit->scalers[count]) {
        IrTerms *terms = ir_terms_open(kit->builder, count + 1);
        IrTerm products[MOST_SCALED];
        for (uint32_t i = 0; i < count; i++)
            products[i] = ir_term_multiply(terms, ir_term_of(i), ir_term_of(count));
        kit->scalers[count] = ir_terms_close(terms, products, count);
    }
    return kit->scalers[count];
}

static void scale_rows(IrBundleKit *kit, IrTerms *terms, IrTerm **rows, size_t count,
                       const IrTerm *factors, size_t length) {
    const IrTerm *operands[MOST_SCALED + 1];
    memcpy(operands, rows, count * sizeof *rows);
    operands[count] = factors;
    IrValue next = map_rows(terms, scaler(kit, count), operands, length);
    for (size_t d = 0; d < count; d++)
        for (size_t i = 0; i < length; i++, next++)
            rows[d][i] = ir_term_is_zero(rows[d][i]) ? rows[d][i] : ir_term_of(next);
}

void ir_bundle_scale(IrBundleKit *kit, IrTerms *terms, IrBundle x, const IrTerm *factors) {
    g_autofree IrTerm **blocks = g_new(IrTerm *, x.directions + 1);
    size_t count = 0;
    for (size_t d = 0; d < x.directions; d++) {
        IrTerm *row = ir_bundle_row(x, d);
        if (fills_a_block(row, x.length))
            blocks[count++] = row;
        else
            for (size_t i = 0; i < x.length; i++)
                row[i] = ir_term_multiply(terms, row[i], factors[i]);
    }
    load_constants(kit, terms, blocks, count, x.length);
    for (size_t first = 0; first < count; first += MOST_SCALED)
        scale_rows(kit, terms, blocks + first, MIN(count - first, MOST_SCALED), factors, x.length);
}

static const IrFunction *adder(IrBundleKit *kit) {
    if (!kit->adder) {
        IrTerms *terms = ir_terms_open(kit->builder, 2);
        IrTerm sum = ir_term_add(terms, ir_term_of(0), ir_term_of(1));
        kit->adder = ir_terms_close(terms, &sum, 1);
    }
    return kit->adder;
}

static bool is_computed_block(const IrTerm *row, size_t length) {
    return fills_a_block(row, length) && !is_constant(row, length);
}

void ir_bundle_add(IrBundleKit *kit, IrTerms *terms, IrBundle x, IrBundle addend) {
    for (size_t d = 0; d < x.directions; d++) {
        IrTerm *sums = ir_bundle_row(x, d);
        const IrTerm *rows[] = {sums, ir_bundle_row(addend, d)};
        bool block = is_computed_block(rows[0], x.length) && is_computed_block(rows[1], x.length);
        IrValue first = block ? map_rows(terms, adder(kit), rows, x.length) : 0;
        for (size_t i = 0; i < x.length; i++)
            sums[i] = block ? ir_term_of(first + i) : ir_term_add(terms, sums[i], rows[1][i]);
    }
}

// y * t - y * the sum of y * t
void ir_bundle_softmax(IrBundleKit *kit, IrTerms *terms, IrBundle x, const IrTerm *y) {
    fmpq *signs = arena_rationals(kit->arena, x.length);
    for (size_t i = 0; i < x.length; i++)
        fmpq_set_si(signs + i, -1, 1);
    ir_bundle_scale(kit, terms, x, y);
    g_auto(IrBundle) means = ir_bundle_new(x.directions, x.length);
    for (size_t d = 0; d < x.directions; d++) {
        IrTerm mean = ir_term_sum(terms, signs, ir_bundle_row(x, d), x.length);
        for (size_t i = 0; i < x.length; i++)
            ir_bundle_row(means, d)[i] = mean;
    }
    ir_bundle_scale(kit, terms, means, y);
    ir_bundle_add(kit, terms, x, means);
}

static IrTerm gate(IrTerms *terms, IrTerm sum, const fmpq *leak) {
    return ir_term_select(terms, sum, ir_term_constant(EXACT_ONE), ir_term_constant(leak));
}

void ir_bundle_gates(IrBundleKit *kit, IrTerms *terms, IrTerm *sums, size_t count,
                     const fmpq *leaks) {
    bool alike = true;
    for (size_t i = 1; leaks && i < count; i++)
        alike &= fmpq_equal(leaks + i, leaks);
    if (!alike) {
        for (size_t i = 0; i < count; i++)
            sums[i] = gate(terms, sums[i], leaks + i);
        return;
    }
    IrTerms *inner = ir_terms_open(kit->builder, 1);
    IrTerm slope = gate(inner, ir_term_of(0), leaks ? leaks : EXACT_ZERO);
    IrValue first =
        map_rows(terms, ir_terms_close(inner, &slope, 1), &(const IrTerm *){sums}, count);
    for (size_t i = 0; i < count; i++)
        sums[i] = ir_term_of(first + i);
}
