// Decides a property of a program, by bounding it over ever smaller boxes.
#pragma once

#include "analysis/plan.h"
#include "graph/property.h"

// The part of the domain's volume that is settled, from 0 to 1.
typedef void DecideProgress(void *data, double settled, uint64_t boxes);

typedef struct {
    uint64_t most_steps; // roughly a nanosecond each; 0 is no limit
    gint64 deadline;     // of g_get_monotonic_time; 0 is none
    int threads;         // 0 is 1; they never change the result
    uint32_t seed;
    DecideProgress *progress; // or NULL
    void *data;
    bool gives_up; // after an eighth of the steps, if a range is still twice too wide
} DecideOptions;

typedef enum { DECISION_OPEN, DECISION_PROVED, DECISION_REFUTED } DecisionKind;

typedef struct {
    DecisionKind kind;
    uint64_t steps, boxes;
    // If refuted: a point of that hazard, which exact evaluation has confirmed, and its outputs.
    size_t hazard;
    const fmpq *point, *outputs;
    const char *reason; // if open: why it stopped, and what is left
} Decision;

// The result lives in `arena`.
Decision decide_property(Arena *arena, const IrProgram *program, const Property *property,
                         const DecideOptions *options);

// Whether the code that `plan` describes is proved to have the same verdict, at inputs of its I/O
// type. A witness is rounded to that type. This takes a few times the steps that `decision` took.
bool decide_carries_over(const Arena *job_arena, const IrProgram *program, const Plan *plan,
                         const Property *property, const Decision *decision,
                         const DecideOptions *options);
