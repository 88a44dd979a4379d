// Goals of the splitter that are made of a program's forms. A goal's height at a point is the least
// of its forms, and the goal is to keep that below its level.
#pragma once

#include "verify/split.h"

typedef struct {
    size_t count;
    const size_t *first; // goal i has the forms from first[i] up to first[i + 1], at least one
    const bool *strict;  // by form: reaching the level exactly does no harm
} Goals;

// Lowers the bounds, shrinks the box to where some goal may still reach its level, and sets the
// blame and the urgency. The probe's first lanes are left at the likeliest points, and their count
// is given: zero if the box is settled.
int goals_bound(SplitWorker *worker, const Goals *goals);

// Shown a goal's greatest height among the points in the probe, and in which lane it is.
typedef void GoalSighting(SplitWorker *worker, size_t goal, double height, int lane);

// Tries the first `given` points of the probe and some random ones. In the first box of a task it
// climbs from them by their gradients and surveys the whole box, and in the first of all it climbs
// from many more.
void goals_hunt(SplitWorker *worker, const Goals *goals, int given, GoalSighting *sight);
