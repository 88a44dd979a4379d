// The verdicts on clauses, for people and for programs. `reports` holds ClauseReport.
#pragma once

#include <jansson.h>

#include "elaborate/elaborate.h"

typedef struct {
    size_t proved, refuted, open;
} VerdictCounts;

void verdicts_count(VerdictCounts *counts, const GArray *reports);
// A line for each clause; without `all`, only for those that are not proved.
void verdicts_write_text(GString *out, const GArray *reports, bool all);
// Adds an object for each clause.
void verdicts_add_json(json_t *array, const GArray *reports);
