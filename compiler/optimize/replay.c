// Readers are counted by now, so a short sum with one reader is folded into it.
#include "optimize/replay.h"

#include "optimize/merge.h"

enum {
    LONGEST_FOLDED_SUM = 32, // keeps a running total from being copied at each step
    ALWAYS_MERGED_SUM = 4,
};

typedef struct {
    Flow *flow;
    CurveRule *rule; // NULL when inlining
    void *data;
    Form *values; // by the place of the source's node
    const Flow *source;
} Replay;

static Form replay_form(const Replay *replay, Form form) {
    if (form.count == 1)
        return flow_affine(replay->flow, form.weights,
                           replay->values[form_node(replay->source, form, 0)->place], form.bias);
    flow_add(replay->flow, EXACT_ONE, (Form){.bias = form.bias});
    for (uint32_t i = 0; i < form.count; i++)
        flow_add(replay->flow, form.weights + i,
                 replay->values[form_node(replay->source, form, i)->place]);
    return flow_take_sum(replay->flow);
}

static Form replay_sum(const Replay *replay, Form sum) {
    Form value = replay_form(replay, sum);
    // A row of a layer was judged with its siblings when it was traced.
    bool alone = true;
    for (uint32_t i = 0; alone && i < sum.count; i++)
        alone = form_node(replay->source, sum, i)->uses == 1;
    if (!replay->rule && (alone || sum.count <= ALWAYS_MERGED_SUM))
        merge_neurons(replay->flow, &value, 1);
    return value;
}

// As b + relu(a - b), which is a curve if both have one root, and else is found again.
static Form inline_extremum(Flow *flow, IrOp op, Form a, Form b) {
    const fmpq *sign = op == IR_MAX ? EXACT_ONE : EXACT_MINUS_ONE;
    b = flow_seal(flow, b);
    Form gap = flow_combine(flow, flow_seal(flow, a), EXACT_MINUS_ONE, b);
    merge_neurons(flow, &gap, 1);
    Form value =
        flow_combine(flow, b, sign, flow_relu(flow, flow_affine(flow, sign, gap, EXACT_ZERO)));
    merge_neurons(flow, &value, 1);
    return value;
}

static bool reads_held_value(const Flow *source, const FlowNode *node) {
    for (uint32_t i = 0; i < node->operand_count; i++)
        if (node->operands[i].count && form_node(source, node->operands[i], 0)->kind == FLOW_HELD)
            return true;
    return false;
}

static Form replay_instruction(const Replay *replay, const FlowNode *node) {
    g_autofree Form *operands = g_new0(Form, MAX(node->operand_count, 2));
    for (uint32_t i = 0; i < node->operand_count; i++)
        operands[i] = replay_form(replay, node->operands[i]);
    IrOp op = node->instruction->op;
    if (!replay->rule && (op == IR_MIN || op == IR_MAX) && !reads_held_value(replay->source, node))
        return inline_extremum(replay->flow, op, operands[0], operands[1]);
    g_autofree Form *results = g_new(Form, ir_result_count(node->instruction));
    flow_instruction(replay->flow, *node->instruction, operands, results);
    return results[0];
}

static Form replay_node(const Replay *replay, const FlowNode *node, const Form *arguments) {
    switch (node->kind) {
    case FLOW_INPUT:
        return arguments[node->id];
    case FLOW_SUM:
        return replay_sum(replay, node->operands[0]);
    case FLOW_HELD:
        return flow_hold(replay->flow, replay_form(replay, node->operands[0]));
    case FLOW_CURVE: {
        Form root = replay->values[node_root(node)->place];
        return replay->rule ? replay->rule(replay->data, replay->flow, node, root)
                            : flow_curve(replay->flow, node->curve->curve, root);
    }
    case FLOW_RECTIFIER:
        return flow_rectifier(replay->flow, node->leak, replay_form(replay, node->operands[0]));
    case FLOW_INSTRUCTION:
        return replay_instruction(replay, node);
    case FLOW_RESULT:
        break;
    }
    return flow_result(replay->flow, replay->values[node_root(node)->place], node->index);
}

static void replay_all(Replay replay, const Flow *source, const Form *arguments, Form *results) {
    g_autofree Form *values = g_new0(Form, source->live_count);
    replay.values = values;
    replay.source = source;
    for (size_t i = 0; i < source->live_count; i++) {
        const FlowNode *node = source->live[i];
        values[i] = replay_node(&replay, node, arguments);
        if (node->uses > 1 || values[i].count > LONGEST_FOLDED_SUM)
            values[i] = flow_seal(replay.flow, values[i]);
    }
    for (size_t i = 0; i < source->output_count; i++)
        results[i] = replay_form(&replay, source->outputs[i]);
}

void replay_inline(Flow *flow, const Flow *source, const Form *arguments, Form *results) {
    replay_all((Replay){.flow = flow}, source, arguments, results);
}

Flow *replay_rewrite(const Flow *source, CurveRule *rule, void *data) {
    Flow *flow = flow_new(source->curves, source->input_count);
    g_autofree Form *results = g_new(Form, source->output_count);
    replay_all((Replay){.flow = flow, .rule = rule, .data = data}, source, flow->inputs, results);
    flow_finish(flow, results, source->output_count);
    return flow;
}
