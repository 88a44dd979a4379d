// What an editor shows of a file that is being typed, in the JSON of the Language Server Protocol.
// Each file is a TARGET_SOURCE with a path.
#pragma once

#include <jansson.h>

#include "driver/job.h"
#include "elaborate/visible.h"

// Positions count lines and UTF-16 units from 0. One past the text is taken for its end.
size_t editor_offset(const char *text, const json_t *position);
json_t *editor_range(Span span);

// The job's errors and warnings, and the verdicts of `clauses` (ClauseReport), which may be NULL.
json_t *editor_diagnostics(const Job *job, const Target *file, const GArray *clauses);
json_t *editor_completions(const GArray *names);
// The one of `names` that is written at `offset`, or NULL.
const VisibleName *editor_name_at(const GArray *names, const char *text, size_t offset);
// The name's signature, or a network's `costs` unless that is NULL; then the comment above it.
json_t *editor_hover(const VisibleName *name, const char *costs);
