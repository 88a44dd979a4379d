#include "optimize/inlining.h"

enum {
    INLINE_BUDGET = 200,          // operands, over all the like parts in one place
    GLUE_INLINE_BUDGET = 1 << 14, // the same for glue: parts that are used once and make calls
    SHARED_INLINE_BUDGET = 256,   // operands of a part that is used in several places
    COLLAPSIBLE_COST_A_PORT = 16,
    MOST_UNROLLED_REPEATS = 1 << 14,
    MOST_UNROLLED_BITS = 1 << 16,
};

static bool is_used_once(const InlineFacts *part) {
    return part->places == 1 && !part->copied;
}

static void *family_of(const InlineFacts *part, uint64_t alike) {
    return GUINT_TO_POINTER(hash_combine(part->shape, alike));
}

// A function of one value is a single curve on its own input, whatever it is given here.
bool inlining_needs_no_summary(const InlinePolicy *policy, const InlineFacts *part,
                               uint64_t alike) {
    return is_used_once(part) && ((alike == 1 && part->inputs > 1) ||
                                  g_hash_table_contains(policy->glue, family_of(part, alike)));
}

void inlining_weigh(InlineFacts *part, const Flow *summary) {
    part->inputs = summary->input_count;
    part->outputs = summary->output_count;
    part->linear = true;
    for (size_t i = summary->input_count; i < summary->live_count; i++) {
        const FlowNode *node = summary->live[i];
        part->cost += node->kind == FLOW_SUM ? node->operands->count : node->operand_count;
        part->linear &= node->kind == FLOW_SUM;
        part->has_calls |= node->kind == FLOW_INSTRUCTION && node->instruction->op == IR_CALL;
    }
}

static InlineDecision of_a_dear_part(const InlineFacts *part) {
    bool small = part->cost <= COLLAPSIBLE_COST_A_PORT * ((size_t)part->inputs + part->outputs);
    return small && !part->has_calls ? INLINE_IF_IT_COLLAPSES : INLINE_NEVER;
}

InlineDecision inlining_of_use(InlinePolicy *policy, const InlineFacts *part, uint64_t alike,
                               bool on_constants) {
    // The constants of glue are needed once either way, and inlined they fold with its neighbours'.
    bool glue = is_used_once(part) && part->has_calls && part->cost <= GLUE_INLINE_BUDGET / alike;
    if (glue)
        g_hash_table_add(policy->glue, family_of(part, alike));
    bool dear = (alike > 1 && part->cost > INLINE_BUDGET / alike && !glue) ||
                (part->places > 1 && part->cost > SHARED_INLINE_BUDGET);
    if (on_constants && !(dear && part->has_calls))
        return INLINE_ON_CONSTANTS;
    return dear && !part->linear ? of_a_dear_part(part) : INLINE_ALWAYS;
}

static bool has_long_numbers(const Form *forms, size_t count) {
    size_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        bits += fmpq_height_bits(forms[i].bias);
        for (uint32_t k = 0; k < forms[i].count; k++)
            bits += fmpq_height_bits(forms[i].weights + k);
    }
    return bits > MOST_UNROLLED_BITS + 2 * count;
}

InlineDecision inlining_of_step(const InlineFacts *part, uint64_t step, uint64_t count,
                                const Form *state) {
    if (count - step <= INLINE_BUDGET / MAX(part->cost, 1))
        return INLINE_ALWAYS;
    if (step >= MOST_UNROLLED_REPEATS || has_long_numbers(state, part->inputs))
        return INLINE_NEVER;
    return of_a_dear_part(part);
}
