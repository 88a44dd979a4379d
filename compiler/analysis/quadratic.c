// Each chord is l(z)^2 + d(l(z)), for an affine form l in a few shared values z and a small d. The
// computed sum is the same function of the computed z, give or take the roundings on the way.
#include "analysis/quadratic.h"

enum { MOST_TERMS = 4, MOST_SHARED = 4, EXPANDED_DEPTH = 2, SIZE = MOST_SHARED + 1 };

// Place 0 is the constant 1.
typedef struct {
    size_t count;
    IrValue shared[SIZE];
    Real matrix[SIZE][SIZE], mass[SIZE][SIZE]; // the form, and the same in absolute values
    Bounds rest;                               // what is not in the form
    Real rounding;
} Quadratic;

typedef struct {
    Real weights[SIZE], mass[SIZE];
    Real rounding; // from the computed shared values to the computed operand
} Affinity;

// NULL for an input.
static const IrInstruction *definition_of(const IrFunction *function, IrValue value) {
    if (value < function->input_count)
        return NULL;
    size_t first = 0;
    for (size_t end = function->instruction_count; end - first > 1;) {
        size_t middle = (first + end) / 2;
        if (function->instructions[middle].result <= value)
            first = middle;
        else
            end = middle;
    }
    return &function->instructions[first];
}

static size_t chords_among(const IrFunction *function, const IrInstruction *sum) {
    size_t count = 0;
    for (size_t i = 0; i < sum->operand_count; i++) {
        const IrInstruction *term = definition_of(function, sum->operands[i]);
        count += term && term->op == IR_CHORD;
    }
    return count;
}

// Whether no operand is converted on its way into the instruction.
static bool has_one_kind(const AnalysisFrame *frame, const IrInstruction *instruction) {
    const WideFormat *formats = frame->formats;
    for (size_t i = 0; formats && i < instruction->operand_count; i++)
        if (formats[instruction->operands[i]].floating != formats[instruction->result].floating)
            return false;
    return true;
}

// Of a short sum or a chord: what its lemma gives when the operands have no error.
static Real own_rounding(const AnalysisFrame *frame, const IrInstruction *instruction) {
    Bounds operands[MOST_TERMS] = {0};
    for (size_t i = 0; i < instruction->operand_count; i++) {
        operands[i] = frame->values[instruction->operands[i]];
        operands[i].error = 0;
    }
    Rounding rounding = *frame->rounding;
    if (frame->formats && rounding.fixed)
        rounding.ulp = ldexpl(1, -frame->formats[instruction->result].scale);
    if (instruction->op == IR_CHORD)
        return chord_lemma(&(LemmaSite){.instruction = instruction, operands, &rounding}).error;
    Real weights[MOST_TERMS];
    RealRow row = row_convert(weights, instruction->linear.weights, NULL,
                              instruction->operand_count, instruction->linear.bias);
    return lemma_linear(&rounding, &row, operands).error;
}

// A product of three such numbers is far from the ends of a Real's range. Others are passed over.
static bool is_moderate(Real value) {
    return value == 0 || (fabsl(value) > 0x1p-2000L && fabsl(value) < 0x1p2000L);
}

static void add_weight(Affinity *form, size_t place, Real weight) {
    form->weights[place] += weight;
    form->mass[place] += fabsl(weight);
}

// Adds factor * value to `form`. An earlier sum of chords is not expanded: its own bounds are
// tight.
static bool expand(const AnalysisFrame *frame, Quadratic *quadratic, Affinity *form, IrValue value,
                   Real factor, int depth) {
    const IrInstruction *sum = definition_of(frame->function, value);
    if (!is_moderate(factor))
        return false;
    if (depth < EXPANDED_DEPTH && sum && sum->op == IR_LINEAR && sum->operand_count <= 2 &&
        chords_among(frame->function, sum) == 0 && has_one_kind(frame, sum)) {
        Real bias = real_from_rational(sum->linear.bias);
        add_weight(form, 0, factor * bias);
        form->rounding += fabsl(factor) * own_rounding(frame, sum);
        bool expanded = is_moderate(bias);
        for (size_t i = 0; expanded && i < sum->operand_count; i++) {
            Real weight = real_from_rational(&sum->linear.weights[i]);
            expanded = is_moderate(weight) &&
                       expand(frame, quadratic, form, sum->operands[i], factor * weight, depth + 1);
        }
        return expanded;
    }
    size_t place = 1;
    while (place <= quadratic->count && quadratic->shared[place] != value)
        place++;
    if (place > MOST_SHARED || !is_moderate(bounds_magnitude(frame->values[value])))
        return false;
    quadratic->count = MAX(quadratic->count, place);
    quadratic->shared[place] = value;
    add_weight(form, place, factor);
    return true;
}

static void add_scaled(Bounds *total, Real weight, Bounds term) {
    total->low += weight * (weight > 0 ? term.low : term.high);
    total->high += weight * (weight > 0 ? term.high : term.low);
    Real doubt = fabsl(weight) * bounds_magnitude(term) * REAL_SLACK;
    *total = (Bounds){total->low - doubt, total->high + doubt,
                      total->error + fabsl(weight) * term.error};
}

// Up to the limit d is from 0 to h^2 / 4, with a slope of at most h. Past it d is a (limit - a).
static bool add_chord(const AnalysisFrame *frame, Quadratic *quadratic, const IrInstruction *chord,
                      Real weight) {
    Real h = MAX(scalblnl(1, chord->chord.grid), 0x1p-4000L);
    Real limit = real_from_rational(chord->chord.limit);
    Real most = bounds_magnitude(frame->values[chord->operands[0]]);
    Affinity form = {0};
    if (most > 2 * limit || !is_moderate(limit) || !has_one_kind(frame, chord) ||
        !expand(frame, quadratic, &form, chord->operands[0], 1, 0))
        return false;
    Real moved = 0;
    for (size_t j = 0; j <= quadratic->count; j++) {
        moved += j ? form.mass[j] * frame->values[quadratic->shared[j]].error : 0;
        for (size_t k = 0; k <= quadratic->count; k++) {
            quadratic->matrix[j][k] += weight * form.weights[j] * form.weights[k];
            quadratic->mass[j][k] += fabsl(weight) * form.mass[j] * form.mass[k];
        }
    }
    Real slope = most > limit ? MAX(h, 2 * most - limit) : h;
    add_scaled(&quadratic->rest, weight,
               (Bounds){MIN(0, most * (limit - most)), h * h / 4, slope * moved});
    quadratic->rounding +=
        fabsl(weight) * ((2 * most + h) * form.rounding + own_rounding(frame, chord));
    return true;
}

static Bounds shared_bounds(const AnalysisFrame *frame, const Quadratic *quadratic, size_t place) {
    return place ? frame->values[quadratic->shared[place]] : (Bounds){1, 1, 0};
}

// The error of a product ab is at most |a| times b's and |b| times a's.
static Bounds product_of(Bounds a, Bounds b, bool square) {
    Real ends[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
    Real low = MIN(MIN(ends[0], ends[1]), MIN(ends[2], ends[3]));
    return (Bounds){square ? MAX(low, 0) : low, MAX(MAX(ends[0], ends[1]), MAX(ends[2], ends[3])),
                    bounds_magnitude(a) * b.error + bounds_magnitude(b) * a.error};
}

Bounds lemma_quadratic(const AnalysisFrame *frame, const IrInstruction *sum, Bounds plain) {
    if (sum->operand_count > MOST_TERMS || chords_among(frame->function, sum) < 2 ||
        !has_one_kind(frame, sum))
        return plain;
    Quadratic quadratic = {.rounding = own_rounding(frame, sum)};
    add_scaled(&quadratic.rest, real_from_rational(sum->linear.bias), (Bounds){1, 1, 0});
    for (size_t i = 0; i < sum->operand_count; i++) {
        const IrInstruction *term = definition_of(frame->function, sum->operands[i]);
        Real weight = real_from_rational(&sum->linear.weights[i]);
        bool chord = term && term->op == IR_CHORD;
        if (!is_moderate(weight) || (chord && !add_chord(frame, &quadratic, term, weight)))
            return plain;
        if (!chord)
            add_scaled(&quadratic.rest, weight, frame->values[sum->operands[i]]);
    }

    Bounds total = quadratic.rest;
    for (size_t j = 0; j <= quadratic.count; j++)
        for (size_t k = 0; k <= quadratic.count; k++) {
            Bounds product = product_of(shared_bounds(frame, &quadratic, j),
                                        shared_bounds(frame, &quadratic, k), j == k);
            Real size = bounds_magnitude(product);
            add_scaled(&total, quadratic.matrix[j][k], product);
            add_scaled(&total, 4 * REAL_SLACK * quadratic.mass[j][k],
                       (Bounds){-size, size, product.error});
        }
    Real lost = 0x1p-10000L; // covers all that underflows above
    Real rounding = quadratic.rounding * (1 + 4 * REAL_SLACK) + lost;
    return (Bounds){MAX(plain.low, real_below(total.low - rounding)),
                    MIN(plain.high, real_above(total.high + rounding)),
                    MIN(plain.error, total.error * (1 + 4 * REAL_SLACK) + real_above(rounding))};
}
