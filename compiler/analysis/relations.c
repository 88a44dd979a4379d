// One walk gives each value a role, from those of its operands. In the comments u is the unit
// roundoff, and |a|_w is the root of the sum of w[j] a[j]^2.
#include "analysis/relations.h"

#define UNNAMED UINT32_MAX
// Lengths are copied as they grow, up to this many terms for each value of the function.
enum { TERMS_A_VALUE = 16, SQRT_ROUNDINGS = ROOT_UNITS + 1 };

typedef struct {
    IrValue value;
    double weight;
} Square;

// A function D of these values a, or its square. D(a) >= |a|_w and |D(a) - D(b)| <= |a - b|_w. No
// step of its code cancels, so that gives D (1 + t) + r: t is the error of `roundings` in a row,
// and r^2 is at most 4 `lost` times the least normal number.
struct RelationLength {
    size_t count, roundings;
    Square *squares;
    double lost;
    const Affine *map; // of the one dense step, or NULL
};

typedef struct ValueRole {
    enum {
        ROLE_NONE,
        ROLE_ONE,
        ROLE_SQUARED_LENGTH,
        ROLE_LENGTH,
        ROLE_INVERSE_LENGTH,
        ROLE_COMPLEMENT, // 1 - parts[0]
        ROLE_DIFFERENCE, // parts[0] - parts[1]
        ROLE_PRODUCT,    // of parts[0] and parts[1]
    } kind;
    IrValue name; // UNNAMED within a map
    const RelationLength *length;
    const struct ValueRole *parts[2];
} ValueRole;

typedef const ValueRole *RoleRef;

typedef struct {
    Arena *arena, *scratch;
    GArray *found;
    size_t terms_left;
} RoleWalk;

static bool is_moderate_weight(const fmpq *weight) {
    return fmpq_sgn(weight) > 0 && labs(rational_floor_log2(weight)) < 40;
}

static RelationLength *length_new(RoleWalk *walk, size_t count) {
    if (count > walk->terms_left)
        return NULL;
    walk->terms_left -= count;
    RelationLength length = {.squares = ARENA_NEW(walk->arena, Square, count), .lost = 1};
    return arena_copy(walk->arena, &length, 1, sizeof length);
}

static int compare_squares(const void *a, const void *b) {
    IrValue left = ((const Square *)a)->value, right = ((const Square *)b)->value;
    return (left > right) - (left < right);
}

// A positive sum of squared lengths is one, and so is a positive multiple of a length, with any
// bias from 0 up.
static ValueRole summed_length(RoleWalk *walk, LinearForm sum, const RoleRef *v,
                               const Affine *map) {
    size_t count = 0;
    RoleRef term = NULL;
    for (size_t i = 0; i < sum.count; i++) {
        term = v[sum.indices ? sum.indices[i] : i];
        if (!(term->kind == ROLE_SQUARED_LENGTH || (term->kind == ROLE_LENGTH && sum.count == 1)) ||
            !is_moderate_weight(sum.weights + i))
            return (ValueRole){0};
        if (map && term->length->map && term->length->map != map)
            return (ValueRole){0};
        map = map ? map : term->length->map;
        count += term->length->count;
    }
    RelationLength *length = term && fmpq_sgn(sum.bias) >= 0 ? length_new(walk, count) : NULL;
    if (!length)
        return (ValueRole){0};
    for (size_t i = 0; i < sum.count; i++) {
        const RelationLength *part = v[sum.indices ? sum.indices[i] : i]->length;
        double weight = (double)real_from_rational(sum.weights + i);
        weight *= term->kind == ROLE_LENGTH ? weight : 1;
        for (size_t k = 0; k < part->count; k++) {
            Square scaled = {part->squares[k].value, weight * part->squares[k].weight};
            if (scaled.weight < 0x1p-200 || scaled.weight > 0x1p200)
                return (ValueRole){0};
            length->squares[length->count++] = scaled;
        }
        length->roundings = MAX(length->roundings, part->roundings + sum.count + 2);
        length->lost += 2 * weight * part->lost + 2;
    }
    length->map = map;
    qsort(length->squares, count, sizeof(Square), compare_squares);
    return (ValueRole){term->kind, .length = length};
}

static ValueRole next_step(RoleWalk *walk, RoleRef v, int kind, size_t roundings) {
    RelationLength *length = arena_copy(walk->arena, v->length, 1, sizeof *length);
    length->roundings += roundings;
    length->lost = 2 * length->lost + SQRT_ROUNDINGS;
    return (ValueRole){kind, .length = length};
}

static bool is_unit(const fmpq *weight, slong sign) {
    return fmpz_is_one(fmpq_denref(weight)) && fmpz_equal_si(fmpq_numref(weight), sign);
}

static ValueRole linear_role(RoleWalk *walk, const IrInstruction *sum, const RoleRef *v) {
    const fmpq *weights = sum->linear.weights, *bias = sum->linear.bias;
    if (sum->operand_count == 0 && fmpq_is_one(bias))
        return (ValueRole){.kind = ROLE_ONE};
    if (sum->operand_count == 1 && is_unit(weights, -1) && fmpq_is_one(bias))
        return (ValueRole){ROLE_COMPLEMENT, .parts = {v[0]}};
    for (int i = 0; i < 2 && sum->operand_count == 2 && fmpq_is_zero(bias); i++)
        if (is_unit(weights + i, 1) && is_unit(weights + !i, -1))
            return (ValueRole){ROLE_DIFFERENCE, .parts = {v[i], v[!i]}};
    return summed_length(walk, (LinearForm){sum->operand_count, NULL, weights, bias}, v, NULL);
}

static ValueRole product_role(RoleWalk *walk, RoleRef a, RoleRef b) {
    RelationLength *length = a == b && a->name != UNNAMED ? length_new(walk, 1) : NULL;
    if (!length)
        return (ValueRole){ROLE_PRODUCT, .parts = {a, b}};
    length->count = length->roundings = 1;
    length->squares[0] = (Square){a->name, 1};
    return (ValueRole){ROLE_SQUARED_LENGTH, .length = length};
}

static ValueRole role_of(RoleWalk *walk, const IrInstruction *step, const RoleRef *v, size_t row) {
    bool squared = step->operand_count && v[0]->kind == ROLE_SQUARED_LENGTH;
    if (step->op == IR_LINEAR)
        return linear_role(walk, step, v);
    if (step->op == IR_DENSE && !step->rectified)
        return summed_length(walk, affine_row(step->dense.map, row), v, step->dense.map);
    if (step->op == IR_MULTIPLY)
        return product_role(walk, v[0], v[1]);
    if (step->op == IR_CLAMP && !step->clamp.high && (squared || v[0]->kind == ROLE_LENGTH))
        return next_step(walk, v[0], v[0]->kind, 1);
    if (step->op == IR_SQRT && squared)
        return next_step(walk, v[0], ROLE_LENGTH, SQRT_ROUNDINGS);
    if (step->op == IR_DIVIDE && v[0]->kind == ROLE_ONE && v[1]->kind == ROLE_LENGTH)
        return next_step(walk, v[1], ROLE_INVERSE_LENGTH, 1);
    return (ValueRole){0};
}

// For the steps of a map too, where a result has no name.
static bool assign_roles(void *data, const IrInstruction *step, void *operands, void *results) {
    RoleWalk *walk = data;
    if (step->op != IR_MAP) {
        ValueRole *roles = ARENA_NEW(walk->scratch, ValueRole, step->result_count);
        for (size_t i = 0; i < step->result_count; i++) {
            roles[i] = role_of(walk, step, operands, i);
            roles[i].name = UNNAMED;
            ((RoleRef *)results)[i] = roles + i;
        }
        return true;
    }
    const IrFunction *callee = step->call.callee;
    size_t places = ir_map_length(step);
    g_autofree RoleRef *values = g_new(RoleRef, callee->value_count + callee->output_count);
    RoleRef *outputs = values + callee->value_count;
    for (size_t i = 0; i < places; i++) {
        ir_map_load(values, operands, sizeof(RoleRef), callee->input_count, places, i);
        ir_walk(callee, values, sizeof(RoleRef), assign_roles, walk);
        ir_gather(outputs, values, sizeof(RoleRef), callee->outputs, callee->output_count);
        ir_map_store(results, outputs, sizeof(RoleRef), callee->output_count, places, i);
    }
    return true;
}

static bool is_normalized(RoleRef value, RoleRef factor, Relation *found) {
    const RelationLength *length = factor->length;
    const Square *own = factor->kind == ROLE_INVERSE_LENGTH
                            ? bsearch(&(Square){value->name, 0}, length->squares, length->count,
                                      sizeof(Square), compare_squares)
                            : NULL;
    if (!own || length->roundings > 1 << 20)
        return false;
    *found = (Relation){.kind = RELATION_NORMALIZED,
                        value->name,
                        factor->name,
                        value->name,
                        length,
                        (1 + 0x1p-20) / sqrt(own->weight),
                        length->map};
    return true;
}

static bool is_complement(RoleRef value, RoleRef z) {
    return value->kind == ROLE_COMPLEMENT && value->parts[0] == z;
}

// Whether the sum of the two is a + z (b - a), or (1 - z) a + z b.
static bool is_blend(RoleRef first, RoleRef second, Relation *found) {
    for (int i = 0; i < 4 && second->kind == ROLE_PRODUCT; i++) {
        RoleRef z = second->parts[i % 2], b = second->parts[1 - i % 2];
        if (b->kind == ROLE_DIFFERENCE && b->parts[1] == first)
            *found = (Relation){.kind = RELATION_BLEND, first->name, z->name, b->parts[0]->name};
        else if (first->kind == ROLE_PRODUCT && is_complement(first->parts[i / 2], z))
            *found =
                (Relation){.kind = RELATION_BLEND, first->parts[1 - i / 2]->name, z->name, b->name};
        else
            continue;
        return true;
    }
    return false;
}

static bool is_plain_sum(const IrInstruction *step) {
    return step->op == IR_LINEAR && step->operand_count == 2 && fmpq_is_zero(step->linear.bias) &&
           fmpq_is_one(step->linear.weights) && fmpq_is_one(step->linear.weights + 1);
}

static bool name_and_relate(void *data, const IrInstruction *step, void *operands, void *results) {
    RoleWalk *walk = data;
    RoleRef *v = operands, *y = results;
    assign_roles(walk, step, operands, results);
    for (uint32_t i = 0; i < step->result_count; i++) {
        ValueRole *role = arena_copy(walk->scratch, y[i], 1, sizeof *role);
        role->name = step->result + i;
        y[i] = role;
        Relation found = {0};
        bool related = false;
        for (int k = 0; k < 2 && !related; k++)
            related = role->kind == ROLE_PRODUCT
                          ? is_normalized(role->parts[k], role->parts[!k], &found)
                          : is_plain_sum(step) && is_blend(v[k], v[!k], &found);
        found.result = role->name;
        if (related && MAX(found.value, MAX(found.factor, found.other)) != UNNAMED)
            g_array_append_val(walk->found, found);
    }
    return true;
}

// A relation needs a product of two values that have names.
static bool has_product(const IrFunction *function) {
    for (size_t i = 0; i < function->instruction_count; i++) {
        const IrInstruction *step = function->instructions + i;
        if (step->op == IR_MULTIPLY || (step->op == IR_MAP && step->call.callee->input_count > 1))
            return true;
    }
    return false;
}

const GArray *relations_find(Arena *arena, const IrFunction *function) {
    g_autoptr(Arena) scratch = arena_new();
    RoleWalk walk = {arena, scratch, arena_array(arena, sizeof(Relation)),
                     TERMS_A_VALUE * (size_t)function->value_count};
    if (!has_product(function))
        return walk.found;
    RoleRef *values = ARENA_NEW(scratch, RoleRef, function->value_count);
    for (IrValue i = 0; i < function->input_count; i++)
        values[i] = arena_copy(scratch, &(ValueRole){.name = i}, 1, sizeof(ValueRole));
    ir_walk(function, values, sizeof(RoleRef), name_and_relate, &walk);
    return walk.found;
}

// With b the computed values, b[i] / D(b) - a[i] / D(a) is
// (b[i] - a[i] + (D(a) - D(b)) b[i] / D(b)) / D(a), and the code is near the first relatively.
static Bounds normalized_bounds(const Rounding *rounding, const Relation *relation,
                                const Bounds *values, RelationMemo *memo) {
    const RelationLength *length = relation->length;
    if (memo->length != length) {
        Real total = 0;
        for (const Square *s = length->squares; s < length->squares + length->count; s++)
            total += s->weight * real_above(values[s->value].error * values[s->value].error);
        *memo = (RelationMemo){length, sqrtl(total) * (1 + 0x1p-20L)};
    }
    Bounds a = values[relation->value];
    Real factor = values[relation->factor].high + rounding->tiny, ceiling = relation->ceiling;
    Real chain = rounding_chain(rounding, length->roundings + 1);
    if (!(chain < 0.25))
        return BOUNDS_UNDEFINED;
    Real own = ceiling * (chain + 8 * sqrtl(length->lost * rounding->tiny) * factor) +
               2 * rounding->tiny * (1 + bounds_magnitude(a) + factor);
    Real size = real_above(ceiling + own);
    return (Bounds){-size, size, real_above(factor * (a.error + ceiling * memo->error) + own)};
}

// Both ends and the error are linear in z. A term passes through three roundings at most.
static Bounds blend_bounds(const Rounding *rounding, Bounds a, Bounds z, Bounds b) {
    if (z.low < 0 || z.high > 1)
        return BOUNDS_UNDEFINED;
    Real apart = MAX(a.high - b.low, b.high - a.low), size = bounds_magnitude(bounds_join(a, b));
    Real own = (rounding_chain(rounding, 3) + REAL_SLACK / 256) * (size + apart) +
               8 * rounding->tiny * (1 + size);
    Bounds ends[2];
    for (int i = 0; i < 2; i++) {
        Real t = i ? z.high : z.low;
        ends[i] = (Bounds){(1 - t) * a.low + t * b.low, (1 - t) * a.high + t * b.high,
                           (1 - t) * a.error + t * b.error};
    }
    Bounds y = bounds_join(ends[0], ends[1]);
    return (Bounds){real_below(y.low - own), real_above(y.high + own),
                    real_above(y.error + apart * z.error + own)};
}

void lemma_related(const Rounding *rounding, const Relation *relation, Bounds *values,
                   RelationMemo *memo) {
    Bounds *y = values + relation->result;
    if (!isfinite(y->error))
        return;
    Bounds found = relation->kind == RELATION_NORMALIZED
                       ? normalized_bounds(rounding, relation, values, memo)
                       : blend_bounds(rounding, values[relation->value], values[relation->factor],
                                      values[relation->other]);
    *y = (Bounds){fmaxl(y->low, found.low), fminl(y->high, found.high),
                  fminl(y->error, found.error)};
    y->error = MIN(y->error, real_above(y->high - y->low));
}
