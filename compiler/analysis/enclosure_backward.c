// The backward pass of the engine of bounds. enclosure.c says why it is sound.
#include "analysis/enclosure_state.h"

enum { GATE_STEPS = 4 };

// What a substitution gathers.
typedef struct {
    Lanes constant, weighed, noise;
} Gathered;

LANES_INLINE void add_term(Enclosure *enclosure, uint32_t value, const Lanes *coefficient) {
    enclosure->coefficients[value] += *coefficient;
    enclosure->touched[value] = true;
}

LANES_INLINE void take_term(Enclosure *enclosure, uint32_t value, Lanes *coefficient,
                            Gathered *gathered) {
    *coefficient = enclosure->coefficients[value];
    enclosure->coefficients[value] = LANES_ZERO;
    enclosure->touched[value] = false;
    gathered->weighed += LANES_ABS(*coefficient) * enclosure->mass[value];
    if (enclosure->noise)
        gathered->noise += LANES_ABS(*coefficient) * enclosure->noises[value];
}

LANES_INLINE void replace_gate(Enclosure *enclosure, size_t index, Gathered *gathered) {
    const EnclosureGate *gate = enclosure->gates + index;
    const RelaxPlanes *planes = &gate->planes;
    Lanes coefficient;
    take_term(enclosure, gate->result, &coefficient, gathered);
    enclosure->reached[index] = coefficient;
    Lanes positive = LANES_POSITIVE(coefficient), negative = coefficient - positive;
    gathered->constant += positive * planes->low[2] + negative * planes->high[2];
    for (int i = 0; i < 2 && gate->operands[i] != UINT32_MAX; i++) {
        Lanes term = positive * planes->low[i] + negative * planes->high[i];
        add_term(enclosure, gate->operands[i], &term);
    }
}

LANES_INLINE void replace_sum(Enclosure *enclosure, uint32_t index, Gathered *gathered) {
    const UnrolledSum *sum = enclosure->program->sums + index;
    const UnrolledMatrix *matrix = sum->matrix;
    uint32_t *rows = enclosure->rows, count = 0;
    for (uint32_t row = 0; row < matrix->rows; row++) {
        rows[count] = row;
        count += enclosure->touched[sum->result + row];
    }
    enclosure->steps += 2 + matrix->rows / 4;
    if (count == 0)
        return;
    Lanes *taken = enclosure->packed, *terms = taken + count;
    for (uint32_t i = 0; i < count; i++) {
        take_term(enclosure, sum->result + rows[i], taken + i, gathered);
        gathered->constant += taken[i] * matrix->bias[rows[i]];
    }
    if (matrix->stride) {
        LanesAxis columns = {enclosure->first_column[index + 1] - enclosure->first_column[index],
                             matrix->stride, enclosure->columns + enclosure->first_column[index]};
        lanes_multiply(terms, matrix->weight, false, columns, (LanesAxis){count, 1, rows}, taken);
        for (size_t i = 0; i < columns.count; i++)
            add_term(enclosure, sum->operands[columns.picked[i]], terms + i);
        enclosure->steps += count * columns.count / 4 + count + columns.count;
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        for (size_t k = matrix->row_start[rows[i]]; k < matrix->row_start[rows[i] + 1]; k++) {
            uint32_t operand = sum->operands[matrix->column[k]];
            Lanes term = taken[i] * matrix->weight[k];
            if (!ends_are_zero(enclosure->values[operand]))
                add_term(enclosure, operand, &term);
            enclosure->steps += 2;
        }
}

LANES_KERNEL void substitute(Enclosure *enclosure, uint32_t levels) {
    const UnrolledProgram *program = enclosure->program;
    Gathered gathered = {LANES_ZERO, LANES_ZERO, LANES_ZERO};
    for (uint32_t level = levels; level-- > 0;) {
        for (uint32_t i = program->levels[level + 1].first_sum;
             i-- > program->levels[level].first_sum;)
            replace_sum(enclosure, i, &gathered);
        for (uint32_t i = (enclosure->gates_end - 1)[level]; i < enclosure->gates_end[level]; i++)
            if (enclosure->touched[enclosure->gates[i].result])
                replace_gate(enclosure, i, &gathered);
            else
                enclosure->reached[i] = LANES_ZERO;
    }
    EnclosureBound *bound = enclosure->bound;
    Lanes least = LANES_ZERO;
    for (uint32_t i = 0; i < program->input_count; i++) {
        take_term(enclosure, i, bound->slopes + i, &gathered);
        Lanes positive = LANES_POSITIVE(bound->slopes[i]);
        least += positive * enclosure->values[i].low +
                 (bound->slopes[i] - positive) * enclosure->values[i].high;
    }
    bound->slack =
        gathered.noise + (gathered.weighed + gathered.noise) * enclosure->rounding + OUTWARD_TINY;
    bound->constant = gathered.constant - bound->slack;
    least += bound->constant;
    bound->least = least + least * 0; // an infinity becomes NaN
    enclosure->steps +=
        20 + GATE_STEPS * (enclosure->gates_end[levels - 1] + (uint64_t)program->input_count);
}

void enclosure_substitute(Enclosure *enclosure, uint32_t levels) {
    substitute(enclosure, levels);
}

void enclosure_seed(Enclosure *enclosure, int lane, uint32_t value, double weight) {
    enclosure->coefficients[value][lane] += weight;
    enclosure->touched[value] = true;
}

const EnclosureBound *enclosure_bound(Enclosure *enclosure) {
    substitute(enclosure, enclosure->program->level_count);
    return enclosure->bound;
}
