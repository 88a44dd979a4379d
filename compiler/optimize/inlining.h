// Whether a use of a part is inlined. It is while that is cheap, or where the part collapses into
// curves of values that are there already, as each step of an iterated hat does. Otherwise the part
// is called, so that code follows the description.
#pragma once

#include "optimize/flow.h"

// What the policy knows of a part.
typedef struct {
    uint32_t inputs, outputs;
    uint32_t places; // where the graph names it
    guint shape;     // equal for parts that differ only in their constants
    bool copied;
    // Of its summary, once that is weighed.
    bool linear, has_calls;
    size_t cost; // in operands
} InlineFacts;

typedef enum {
    INLINE_ALWAYS,
    INLINE_ON_CONSTANTS,
    INLINE_IF_IT_COLLAPSES,
    INLINE_NEVER
} InlineDecision;

typedef struct {
    GHashTable *glue; // the shapes, with their numbers of siblings, that turned out to be glue
} InlinePolicy;

// Whether a part, one among `alike` of its shape, is traced where it stands, with no summary.
bool inlining_needs_no_summary(const InlinePolicy *policy, const InlineFacts *part, uint64_t alike);
void inlining_weigh(InlineFacts *part, const Flow *summary);
InlineDecision inlining_of_use(InlinePolicy *policy, const InlineFacts *part, uint64_t alike,
                               bool on_constants);
// Of step number `step` in a repeat of `count`, which starts from `state`.
InlineDecision inlining_of_step(const InlineFacts *part, uint64_t step, uint64_t count,
                                const Form *state);
