// Range and rounding analysis: carries bounds through a program, lemma by lemma, and through every
// call and iteration with that call's own bounds.
#pragma once

#include "analysis/lemmas.h"
#include "analysis/wide_plan.h"

// A program, with the constants that earlier passes over it have converted.
typedef struct Analysis Analysis;

Analysis *analysis_new(const IrProgram *program);
void analysis_free(Analysis *analysis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Analysis, analysis_free)

typedef struct {
    const Plan *plan; // its I/O type and domain; and its arithmetic, unless `formats` is set
    Real radius;      // if positive, every input lies in [-radius, radius], whatever the domain
    // Fixed point with these scales. The pass sets each `top` to what it has seen.
    WideFormat *const *formats;
    bool exact;           // sets the tops, but as if nothing were rounded
    Lemma *const *lemmas; // one for each operation; NULL is ROUNDING_LEMMAS
} Question;

extern Lemma *const ROUNDING_LEMMAS[IR_OP_COUNT];

// All are infinite if the pass gave up, or met a number past REAL_HUGE.
typedef struct {
    Real error;            // the largest of any output
    Real peak;             // see Rounding
    uint64_t work;         // it gives up past LIMIT_ANALYSIS_WORK
    const char *undefined; // the operation that may leave an output undefined, or NULL
} Finding;

Finding analysis_run(Analysis *analysis, Question question);

// The largest |input| of the plan's domain.
Real analysis_domain_radius(const IrProgram *program, const Plan *plan);

// Records what the latest pass, which was over the domain, has proved.
void analysis_conclude(const Analysis *analysis, Finding finding, Plan *plan);
