// Any planes that hold will do, and the best depend on what is bounded. The bound is concave in
// their slopes, and its gradient comes from running the planes forward from the box's worst corner.
#include "analysis/enclosure_state.h"

enum { GATE_STEPS = 6, SKETCH_STEPS = 120 };

// A gate that loses less than this part of the mean is not worth a new sketch.
#define NEGLIGIBLE 0.5

static double loss_at(const Enclosure *enclosure, size_t index) {
    return fabs(enclosure->reached[index][0]) * enclosure->gates[index].planes.gap;
}

static void follow_gate(Enclosure *enclosure, Probe *probe, size_t index, double rate,
                        double least_loss) {
    EnclosureGate *gate = enclosure->gates + index;
    bool high = enclosure->reached[index][0] < 0, sketched = gate->source->kind == RELAX_SKETCHED;
    const double *plane = high ? gate->planes.high : gate->planes.low;
    double value = plane[2];
    for (int i = 0; i < 2 && gate->operands[i] != UINT32_MAX; i++)
        value += plane[i] * probe->values[gate->operands[i]][0];
    probe->values[gate->result][0] = value;
    if (gate->operands[0] == UINT32_MAX ||
        !(loss_at(enclosure, index) > (sketched ? least_loss : 0)))
        return;
    relax_tilt(gate->source, enclosure->values, high, probe->values[gate->bent][0], rate,
               &gate->planes);
    enclosure->mass[gate->result] = gate->planes.mass + OUTWARD_TINY;
    enclosure->steps += sketched ? SKETCH_STEPS : 0;
}

void enclosure_tilt(Enclosure *enclosure, Probe *probe, double rate) {
    const UnrolledProgram *program = enclosure->program;
    uint32_t count = enclosure->gates_end[program->level_count - 1];
    double loss = 0;
    for (uint32_t i = 0; i < count; i++)
        loss += loss_at(enclosure, i);
    for (uint32_t i = 0; i < program->gate_count; i++)
        probe->values[program->gates[i].result] = LANES_ZERO;
    for (uint32_t i = 0; i < program->input_count; i++)
        probe->values[i][0] = enclosure->bound->slopes[i][0] > 0 ? enclosure->values[i].low
                                                                 : enclosure->values[i].high;
    for (uint32_t level = 0, i = 0; level < program->level_count; level++) {
        for (; i < enclosure->gates_end[level]; i++)
            follow_gate(enclosure, probe, i, rate, NEGLIGIBLE * loss / count);
        probe_evaluate_sums(probe, level);
    }
    enclosure->steps += GATE_STEPS * (uint64_t)program->gate_count + program->input_count;
}
