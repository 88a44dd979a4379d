#include "codegen/schedule/long_operations.h"

#include "numeric/exact.h"

static LongValue result_of(const LongInstruction *site) {
    return long_value(*site->formats);
}

// For a value on the way to the result: a quarter of its last place, and room up to 2^top.
static LongValue finer_value(const LongInstruction *site, int32_t top) {
    int32_t scale = site->formats->scale + 2;
    return long_value((WideFormat){.scale = scale, .top = MAX(top, -scale) + 1});
}

static void lower_linear(const LongInstruction *site) {
    const IrInstruction *sum = site->instruction;
    *site->y = sum->operand_count == 1
                   ? long_affine(site->draft, *site->formats, *site->v, sum->linear.weights,
                                 sum->linear.bias)
                   : long_sum(site->draft, result_of(site), site->v, sum->linear.weights,
                              sum->operand_count, sum->linear.bias, false);
}

// Whether the end lies past every value of `v`, on the side of that sign.
static bool lies_past(const fmpq *end, int sign, LongValue v) {
    return end && fmpq_sgn(end) == sign && rational_floor_log2(end) >= v.format.top;
}

// v + relu(low - v) - relu(v - high), without the ends that v cannot reach.
static void lower_clamp(const LongInstruction *site) {
    const fmpq *ends[] = {site->instruction->clamp.low, site->instruction->clamp.high};
    LongValue v = *site->v, terms[3] = {v};
    fmpq weights[3] = {{1, 1}};
    size_t count = 1;
    if (ends[0] && fmpq_is_zero(ends[0]) && !ends[1]) {
        *site->y = long_sum(site->draft, finer_value(site, v.format.top), &v, EXACT_ONE, 1,
                            EXACT_ZERO, true);
        return;
    }
    for (int i = 0; i < 2; i++) {
        int side = i ? 1 : -1;
        if (lies_past(ends[i], -side, v)) {
            *site->y = long_sum(site->draft, result_of(site), NULL, NULL, 0, ends[i], false);
            return;
        }
    }
    for (int i = 0; i < 2; i++) {
        int side = i ? 1 : -1;
        if (!ends[i] || lies_past(ends[i], side, v))
            continue;
        g_auto(Rational) bias = RATIONAL_ZERO;
        fmpq_mul_si(bias, ends[i], -side);
        weights[count] = (fmpq){-side, 1};
        terms[count++] = long_sum(site->draft, finer_value(site, v.format.top + 1), &v,
                                  &(fmpq){side, 1}, 1, bias, true);
    }
    *site->y = count == 1 ? long_affine(site->draft, *site->formats, v, EXACT_ONE, EXACT_ZERO)
                          : long_sum(site->draft, result_of(site), terms, weights, count,
                                     EXACT_ZERO, false);
}

static void lower_abs(const LongInstruction *site) {
    *site->y = long_kink(site->draft, *site->formats, *site->v, EXACT_MINUS_ONE);
}

// a - relu(a - b), or b + relu(a - b).
static void lower_min(const LongInstruction *site) {
    LongValue a = site->v[0], b = site->v[1];
    bool least = site->instruction->op == IR_MIN;
    LongValue excess = finer_value(site, MAX(a.format.top, b.format.top) + 1);
    excess = long_pair(site->draft, excess, a, -1, b, true);
    *site->y =
        long_pair(site->draft, result_of(site), least ? a : b, least ? -1 : 1, excess, false);
}

// f - relu(2f - 1), for the fraction f.
static void lower_triangle(const LongInstruction *site) {
    static const fmpq two = {2, 1};
    LongValue f = long_fraction(site->draft, *site->v);
    LongValue excess = long_sum(site->draft, f, &f, &two, 1, EXACT_MINUS_ONE, true);
    *site->y = long_pair(site->draft, result_of(site), f, -1, excess, false);
}

static LongChords chords_of(const IrInstruction *chord) {
    return (LongChords){chord->chord.grid, rational_floor_log2(chord->chord.limit)};
}

static void lower_chord(const LongInstruction *site) {
    *site->y = long_chord(site->draft, *site->formats, *site->v, chords_of(site->instruction));
}

static void lower_curve(const LongInstruction *site) {
    const IrCurve *curve = site->instruction->curve;
    LongValue v = curve->periodic ? long_fraction(site->draft, *site->v) : *site->v;
    *site->y = long_pieces(site->draft, *site->formats, v, curve->line);
}

static void lower_multiply(const LongInstruction *site) {
    *site->y = long_product(site->draft, *site->formats, site->v[0], site->v[1], EXACT_ZERO);
}

static void lower_softmax(const LongInstruction *site) {
    size_t count = site->instruction->operand_count;
    int scale = 0;
    for (size_t i = 0; i < count; i++)
        scale = MAX(scale, site->formats[i].scale);
    long_shares(site->draft, site->v, count, scale);
    for (size_t i = 0; i < count; i++)
        site->y[i] = long_convert(site->draft, site->v[i], long_value(site->formats[i]));
}

static void lower_sigmoid(const LongInstruction *site) {
    *site->y =
        long_sigmoid(site->draft, *site->formats, *site->v, site->instruction->op == IR_TANH);
}

static void lower_dense(const LongInstruction *site) {
    const Affine *map = site->instruction->dense.map;
    const fmpq *leaks = site->instruction->dense.leaks;
    int limbs = 1;
    for (size_t i = 0; i < map->columns; i++)
        limbs = MAX(limbs, site->v[i].limbs);
    for (size_t i = 0; i < map->columns; i++)
        site->v[i] = long_widen(site->draft, site->v[i], limbs);

    g_autofree LongValue *terms = g_new(LongValue, map->columns + 1);
    for (size_t row = 0; row < map->rows; row++) {
        size_t start = map->row_start[row], count = map->row_start[row + 1] - start;
        for (size_t i = 0; i < count; i++)
            terms[i] = site->v[map->column[start + i]];
        site->y[row] = long_sum(site->draft, long_value(site->formats[row]), terms,
                                count ? map->weight + start : NULL, count, &map->bias[row],
                                site->instruction->rectified && !leaks);
        if (leaks)
            site->y[row] = long_kink(site->draft, site->formats[row], site->y[row], leaks + row);
    }
}

#define lower_max lower_min
#define lower_tanh lower_sigmoid
// Calls are in long_lower.c, and the other rows are `floating`.
#define lower_divide NULL
#define lower_select NULL
#define lower_sqrt NULL
#define lower_exp NULL
#define lower_expm1 NULL
#define lower_ln NULL
#define lower_log1p NULL
#define lower_sin NULL
#define lower_cos NULL
#define lower_atan NULL
#define lower_erf NULL
#define lower_call NULL
#define lower_map NULL

void long_lower_operation(const LongInstruction *site) {
    static void (*const lowerers[])(const LongInstruction *) = {
#define LOWERER_OF(NAME, name) lower_##name,
        IR_OPERATIONS(LOWERER_OF)
#undef LOWERER_OF
    };
    lowerers[site->instruction->op](site);
}

static bool is_sum_of(const IrInstruction *sum, IrValue a, IrValue b) {
    if (!sum || sum->op != IR_LINEAR || sum->operand_count != 2 || !fmpq_is_zero(sum->linear.bias))
        return false;
    const IrValue *v = sum->operands;
    return fmpq_is_one(sum->linear.weights) && fmpq_is_one(sum->linear.weights + 1) &&
           ((v[0] == a && v[1] == b) || (v[0] == b && v[1] == a));
}

bool long_find_product(const IrInstruction *const *definitions, const WideFormat *formats,
                       const IrInstruction *sum, ChordProduct *product) {
    if (sum->op != IR_LINEAR || sum->operand_count != 3 || formats[sum->result].floating)
        return false;
    const IrInstruction *chords[3];
    for (size_t i = 0; i < 3; i++) {
        chords[i] = definitions[sum->operands[i]];
        if (!chords[i] || chords[i]->op != IR_CHORD || formats[chords[i]->result].floating ||
            !ir_operation(IR_CHORD)->same(chords[0], chords[i]))
            return false;
    }
    const fmpq *weights = sum->linear.weights;
    g_auto(Rational) opposite = RATIONAL_ZERO;
    for (size_t i = 0; i < 3; i++) {
        size_t j = (i + 1) % 3, k = (i + 2) % 3;
        *product =
            (ChordProduct){*chords[j]->operands, *chords[k]->operands, chords[i], weights + i};
        fmpq_neg(opposite, weights + i);
        if (!fmpq_is_zero(opposite) && fmpq_equal(opposite, weights + j) &&
            fmpq_equal(opposite, weights + k) && !formats[*chords[i]->operands].floating &&
            is_sum_of(definitions[*chords[i]->operands], product->a, product->b))
            return true;
    }
    return false;
}

// The product is within 2^-scale, which its factor makes one last place of the sum, and the sum is
// within another. Its top follows from the sum's.
void long_lower_product(const LongInstruction *site, const ChordProduct *product) {
    g_auto(Rational) factor = RATIONAL_ZERO;
    const fmpq *bias = site->instruction->linear.bias;
    rational_shift(factor, product->half_factor, 1);
    int32_t exponent = (int32_t)rational_floor_log2(factor), top = site->formats->top;
    bool moves_only = fmpq_is_zero(bias) && rational_digits(factor) == 1 && fmpq_sgn(factor) > 0;
    if (!moves_only)
        top = MAX(top, fmpq_is_zero(bias) ? top : (int32_t)rational_floor_log2(bias) + 1) + 1;
    WideFormat format = {.scale = site->formats->scale + exponent + !moves_only,
                         .top = top - exponent};
    LongValue v =
        long_chord_product(site->draft, format, site->v[0], site->v[1], chords_of(product->chord));
    *site->y = long_affine(site->draft, *site->formats, v, factor, bias);
}
