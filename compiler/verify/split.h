// Branch and bound over a box of inputs. Each of several goals has an upper bound on each box, and
// a level. A box is halved until every goal's bound on it is at most that goal's level.
//
// The worst boxes go first. Each is followed depth first for a short while, so that its parts
// inherit its intervals. Such tasks run in rounds whose size and order do not depend on the number
// of threads, and so neither does any result.
#pragma once

#include "analysis/enclosure.h"
#include "analysis/probe.h"
#include "graph/box.h"
#include "verify/decide.h"

typedef struct Splitter Splitter;

// What one thread has, and the box that it is at.
typedef struct {
    const Splitter *splitter;
    Arena *arena;
    void *memory; // the visitor's own, at first NULL
    Enclosure *enclosure;
    Probe *probe;
    uint64_t random, steps;

    Ends *values;       // narrowed already; the visitor may shrink the inputs' sides
    const Ends *domain; // the sides of the whole box
    double *bounds;     // of each goal, from the parent at first; the visitor lowers them
    double *levels;     // and whatever else is kept after them; the visitor only ever raises them
    double *blame;      // of each free input, at first zero; the box is halved along the greatest
    double urgency;     // the visitor sets it: the greatest goes first
    bool tied;       // the visitor sets it if the box is open only by what it allows for rounding
    bool fresh;      // it is the first box of a task
    bool whole;      // it is the first box of all
    double *suspect; // a point for the splitter's `confirm`, if `suspicion` is not -infinity
    double suspicion;
    size_t suspected_goal;
} SplitWorker;

struct Splitter {
    const UnrolledProgram *program;
    const EnclosureNoise *noise; // or NULL
    const Box *box;
    size_t goal_count, level_count;
    double *levels;
    void (*visit)(SplitWorker *worker);
    // Runs on the caller's thread, and may add to `steps`. True ends the search. It may be NULL.
    bool (*confirm)(Splitter *splitter, const double *point, size_t goal);
    void *data;
    // If positive, a box waits once its urgency is below this part of its task's. That spends a
    // budget evenly.
    double patience;

    // Set by split_run.
    const uint32_t *free; // the inputs that vary; none if they are more than LIMIT_SPLIT_INPUTS
    size_t free_count;
    uint64_t steps, boxes;
    double *bounds;       // of each goal, on what is left; -infinity if that is nothing
    double *first_bounds; // on the whole box, before any split
    size_t boxes_left;
    double volume_left; // as a part of the box's
};

typedef enum {
    SPLIT_SETTLED,
    SPLIT_CONFIRMED,
    SPLIT_OUT_OF_STEPS,
    SPLIT_OUT_OF_TIME,
    SPLIT_OUT_OF_MEMORY,
    SPLIT_TOO_FINE, // boxes that doubles cannot halve are left, or very many were tied
    SPLIT_TOO_MANY_INPUTS,
} SplitEnd;

// The first box is always bounded, whatever the budget.
SplitEnd split_run(Arena *arena, Splitter *splitter, const DecideOptions *options);

// From 0 up to 1.
static inline double split_random(SplitWorker *worker) {
    worker->random = worker->random * 6364136223846793005U + 1442695040888963407U;
    return (double)(worker->random >> 11) * 0x1p-53;
}
