// Which neurons of a wiring are needed, in what order, and who reads each.
#pragma once

#include "graph/wiring.h"

// What a neuron with a range needs besides, for running totals.
typedef struct {
    LinearForm terms;  // its argument, with the staggered sums that only it reads opened
    LinearSum readers; // those with a range, and the weight that each gives it
    LinearSum value;   // over the last stage; until it is done, the terms added so far
    fmpq *floor;       // of `value`: at most 0
    bool done;         // `value` is all of it
    bool absorbed;     // its waiting readers have it in their totals
    bool open;         // it has a running total
    double votes;      // the neurons that a running total would save
} WiringTally;

typedef struct {
    uint64_t last_read; // the last moment at which it is read, but for `bounded->readers`
    uint32_t uses, column;
    WiringTally *bounded; // NULL if it has no range
} WiringWire;

typedef struct {
    WiringWire *wires; // by neuron
    GArray *order;     // of uint32_t: the needed neurons by moment, operations last in each
    size_t weights;    // that the layers will take
} WiringSchedule;

static inline uint64_t wiring_moment(const Wiring *wiring, uint32_t neuron) {
    Moment ready = wiring_neuron(wiring, neuron)->self->ready;
    return (uint64_t)ready.level << 32 | ready.step;
}

// These fail past MODEL_MAX_WEIGHTS.
bool wiring_schedule(WiringSchedule *schedule, Arena *arena, const Wiring *wiring,
                     const WiringForm *outputs, size_t count, GError **error);
bool wiring_schedule_spend(WiringSchedule *schedule, size_t weights, GError **error);
