#include "analysis/probe.h"

enum { GATE_STEPS = 2, LANE_BY_LANE_STEPS = 150 };

Probe *probe_new(Arena *arena, const UnrolledProgram *program) {
    Probe probe = {program,
                   lanes_new(arena, program->value_count),
                   lanes_new(arena, program->value_count),
                   lanes_new(arena, 2 * (size_t)program->gate_count),
                   lanes_new(arena, program->widest),
                   ARENA_NEW(arena, uint32_t, program->widest),
                   ARENA_NEW(arena, uint32_t, program->widest),
                   0};
    for (uint32_t i = 0; i < program->widest; i++)
        probe.every[i] = i;
    return arena_copy(arena, &probe, 1, sizeof probe);
}

static void evaluate_lane_by_lane(Probe *probe, size_t index) {
    const RelaxGate *gate = probe->program->gates + index;
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        double operands[3], slopes[2];
        for (int i = 0; i < 3; i++)
            operands[i] = probe->values[gate->operands[i]][lane];
        probe->values[gate->result][lane] = relax_evaluate(gate, operands, slopes);
        probe->slopes[2 * index][lane] = slopes[0];
        probe->slopes[2 * index + 1][lane] = slopes[1];
    }
    probe->steps += LANE_BY_LANE_STEPS;
}

LANES_INLINE bool any_lane(const Lanes *x) {
    LaneBits bits = (LaneBits)*x;
    return bits[0] | bits[1] | bits[2] | bits[3] | bits[4] | bits[5] | bits[6] | bits[7];
}

LANES_INLINE void evaluate_sum(Probe *probe, const UnrolledSum *sum) {
    const UnrolledMatrix *matrix = sum->matrix;
    Lanes *y = probe->values + sum->result;
    if (matrix->stride) {
        size_t count = 0;
        for (uint32_t i = 0; i < matrix->columns; i++) {
            probe->picked[count] = i;
            probe->packed[count] = probe->values[sum->operands[i]];
            count += any_lane(probe->values + sum->operands[i]);
        }
        lanes_multiply(y, matrix->weight, false, (LanesAxis){matrix->rows, 1, probe->every},
                       (LanesAxis){count, matrix->stride, probe->picked}, probe->packed);
        probe->steps += matrix->rows * count / 4 + matrix->columns;
    }
    for (uint32_t row = 0; row < matrix->rows; row++) {
        Lanes total = (matrix->stride ? y[row] : LANES_ZERO) + matrix->bias[row];
        for (size_t k = matrix->row_start[row]; !matrix->stride && k < matrix->row_start[row + 1];
             k++)
            total += probe->values[sum->operands[matrix->column[k]]] * matrix->weight[k];
        y[row] = total;
    }
    probe->steps += matrix->rows + (matrix->stride ? 0 : matrix->row_start[matrix->rows]);
}

LANES_KERNEL void evaluate_sums(Probe *probe, const UnrolledLevel *level) {
    for (uint32_t i = level->first_sum; i < level[1].first_sum; i++)
        evaluate_sum(probe, probe->program->sums + i);
}

void probe_evaluate_sums(Probe *probe, uint32_t level) {
    evaluate_sums(probe, probe->program->levels + level);
}

LANES_KERNEL void evaluate_levels(Probe *probe) {
    const UnrolledProgram *program = probe->program;
    for (const UnrolledLevel *level = program->levels;
         level < program->levels + program->level_count; level++) {
        for (uint32_t i = level->first_gate; i < level[1].first_gate; i++) {
            const RelaxGate *gate = program->gates + i;
            if (gate->kind != RELAX_RECTIFIER) {
                evaluate_lane_by_lane(probe, i);
                continue;
            }
            Lanes x = probe->values[gate->operands[0]], positive = LANES_POSITIVE(x);
            probe->values[gate->result] = positive + (x - positive) * gate->leak;
        }
        evaluate_sums(probe, level);
    }
    probe->steps += GATE_STEPS * (uint64_t)program->gate_count + program->input_count;
}

void probe_evaluate(Probe *probe, bool gradient) {
    evaluate_levels(probe);
    if (gradient)
        memset(probe->gradients, 0, probe->program->value_count * sizeof(Lanes));
}

LANES_INLINE void differentiate_sum(Probe *probe, const UnrolledSum *sum) {
    const UnrolledMatrix *matrix = sum->matrix;
    const Lanes *y = probe->gradients + sum->result;
    if (matrix->stride) {
        lanes_multiply(probe->packed, matrix->weight, false,
                       (LanesAxis){matrix->columns, matrix->stride, probe->every},
                       (LanesAxis){matrix->rows, 1, probe->every}, y);
        for (uint32_t i = 0; i < matrix->columns; i++)
            probe->gradients[sum->operands[i]] += probe->packed[i];
    }
    for (uint32_t row = 0; !matrix->stride && row < matrix->rows; row++)
        for (size_t k = matrix->row_start[row]; k < matrix->row_start[row + 1]; k++)
            probe->gradients[sum->operands[matrix->column[k]]] += y[row] * matrix->weight[k];
    probe->steps += matrix->row_start[matrix->rows] / (matrix->stride ? 4 : 1) + matrix->rows;
}

LANES_INLINE void differentiate_gate(Probe *probe, size_t index, double leak) {
    const RelaxGate *gate = probe->program->gates + index;
    Lanes y = probe->gradients[gate->result];
    if (gate->kind != RELAX_RECTIFIER) {
        probe->gradients[gate->operands[0]] += y * probe->slopes[2 * index];
        probe->gradients[gate->operands[1]] += y * probe->slopes[2 * index + 1];
        return;
    }
    Lanes left = (Lanes)((LaneBits)y & ((LaneBits)probe->values[gate->operands[0]] >> 63));
    probe->gradients[gate->operands[0]] += y - left + left * (gate->leak == 0 ? leak : gate->leak);
}

LANES_KERNEL void differentiate_levels(Probe *probe, double leak) {
    const UnrolledProgram *program = probe->program;
    for (uint32_t level = program->level_count; level-- > 0;) {
        const UnrolledLevel *ends = program->levels + level;
        for (uint32_t i = ends[1].first_sum; i-- > ends->first_sum;)
            differentiate_sum(probe, program->sums + i);
        for (uint32_t i = ends->first_gate; i < ends[1].first_gate; i++)
            differentiate_gate(probe, i, leak);
    }
    probe->steps += 2 * (uint64_t)program->value_count;
}

void probe_differentiate(Probe *probe, double leak) {
    differentiate_levels(probe, leak);
}
