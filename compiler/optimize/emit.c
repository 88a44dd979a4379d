// Nodes are emitted level by level, like with like, so that the code generator finds long runs of
// one shape to roll into loops, and independent work side by side.
#include "optimize/emit.h"

#include "optimize/emitter.h"

// Most sums of one term are shifts, and the sums of a vector have the same weights as each other.
// There may be millions of both.
static const fmpq *keep_weights(FlowEmitter *emitter, const fmpq *weights, uint32_t count) {
    if (count == 1 && fmpq_is_one(weights))
        return EXACT_ONE;
    bool same = count > 0 && count == emitter->last_count &&
                rationals_equal(weights, emitter->last_weights, count);
    if (!same)
        emitter->last_weights = arena_constant_rationals(emitter->program, weights, count);
    emitter->last_count = count;
    return emitter->last_weights;
}

static IrValue emit_linear(FlowEmitter *emitter, const IrValue *operands, const fmpq *weights,
                           uint32_t count, const fmpq *bias) {
    weights = keep_weights(emitter, weights, count);
    return ir_append(emitter->builder,
                     (IrInstruction){.op = IR_LINEAR,
                                     .operand_count = count,
                                     .operands = operands,
                                     .linear = {weights, exact_copy(emitter->program, bias)}});
}

static IrValue emit_operand(FlowEmitter *emitter, Form form) {
    if (form.count == 0)
        return emit_linear(emitter, NULL, EXACT_ZERO, 0, form.bias);
    EmittedValue *slot = slot_of(emitter, form_node(emitter->flow, form, 0));
    if (fmpq_equal(form.weights, slot->scale) && fmpq_equal(form.bias, slot->offset))
        return slot->value;
    bool is_wanted = linear_form_equal(form, *slot->wanted);
    if (is_wanted && slot->has_wanted_value)
        return slot->wanted_value;
    // Only a node with one reader has an offset, and that reader was served above.
    g_auto(Rational) weight = RATIONAL_ZERO;
    fmpq_div(weight, form.weights, slot->scale);
    IrValue value = emit_linear(emitter, &slot->value, weight, 1, form.bias);
    if (is_wanted) {
        slot->has_wanted_value = true;
        slot->wanted_value = value;
    }
    return value;
}

void emitter_term_weight(const FlowEmitter *emitter, fmpq *weight, const FlowNode *node,
                         uint32_t term) {
    const Form *sum = node->operands;
    const fmpq *scale = slot_of(emitter, node)->scale;
    const fmpq *term_scale = slot_of(emitter, form_node(emitter->flow, *sum, term))->scale;
    fmpq_set(weight, sum->weights + term);
    if (!fmpq_is_one(scale))
        fmpq_mul(weight, weight, scale);
    if (!fmpq_is_one(term_scale))
        fmpq_div(weight, weight, term_scale);
}

// Whether a term is, but for its sign, a multiple of its node that another reader needs anyway.
static bool reuses_multiple(FlowEmitter *emitter, const FlowNode *node, uint32_t term,
                            fmpq *weight) {
    const EmittedValue *slot = slot_of(emitter, form_node(emitter->flow, *node->operands, term));
    if (!slot->wanted || !fmpq_is_zero(slot->wanted->bias))
        return false;
    fmpq_mul(weight, node->operands->weights + term, slot_of(emitter, node)->scale);
    fmpq_div(weight, weight, slot->wanted->weights);
    return fmpq_is_pm1(weight);
}

// The values that a node's instruction reads; and for a sum, their weights.
typedef struct {
    IrValue *values;
    fmpq *weights;
} EmittedOperands;

static EmittedOperands emit_operands(FlowEmitter *emitter, const FlowNode *node) {
    if (node->kind != FLOW_SUM) {
        IrValue *values = ARENA_NEW(emitter->scratch, IrValue, node->operand_count + 1);
        for (uint32_t i = 0; i < node->operand_count; i++)
            values[i] = emit_operand(emitter, node->operands[i]);
        return (EmittedOperands){values, NULL};
    }
    Form sum = node->operands[0];
    EmittedOperands operands = {ARENA_NEW(emitter->scratch, IrValue, sum.count),
                                arena_rationals(emitter->scratch, sum.count)};
    for (uint32_t i = 0; i < sum.count; i++) {
        const EmittedValue *slot = slot_of(emitter, form_node(emitter->flow, sum, i));
        if (reuses_multiple(emitter, node, i, operands.weights + i)) {
            operands.values[i] = emit_operand(emitter, *slot->wanted);
        } else {
            operands.values[i] = slot->value;
            emitter_term_weight(emitter, operands.weights + i, node, i);
        }
    }
    return operands;
}

static IrValue emit_rectifier(FlowEmitter *emitter, const fmpq *leak, IrValue *values) {
    IrInstruction instruction = {.op = IR_ABS, .operand_count = 1, .operands = values};
    if (fmpq_is_zero(leak)) {
        instruction.op = IR_CLAMP;
        instruction.clamp.low = EXACT_ZERO;
    } else if (!fmpq_equal(leak, EXACT_MINUS_ONE)) {
        instruction.op = IR_MAX;
        values[instruction.operand_count++] = emit_linear(emitter, values, leak, 1, EXACT_ZERO);
    }
    return ir_append(emitter->builder, instruction);
}

static IrValue emit_node(FlowEmitter *emitter, const FlowNode *node, EmittedOperands operands) {
    if (node->kind == FLOW_SUM)
        return emit_linear(emitter, operands.values, operands.weights, node->operands->count,
                           slot_of(emitter, node)->offset);
    if (node->kind == FLOW_HELD)
        return operands.values[0];
    if (node->kind == FLOW_RECTIFIER)
        return emit_rectifier(emitter, node->leak, operands.values);
    IrInstruction instruction = *node->instruction;
    instruction.operands = operands.values;
    return ir_append(emitter->builder, instruction);
}

static const IrFunction *activation_of(const FlowNode *node) {
    bool mapped = node->kind == FLOW_INSTRUCTION && node->instruction->op == IR_MAP;
    return mapped ? node->instruction->call.callee : NULL;
}

// The neurons from the first on that share its activation become one instruction.
static void emit_activations(FlowEmitter *emitter, FlowNode *const *nodes,
                             const EmittedOperands *operands, size_t most) {
    IrInstruction map = *nodes[0]->instruction;
    uint32_t arity = map.operand_count, length = 1;
    while (length < most && activation_of(nodes[length]) == map.call.callee)
        length++;
    map.operand_count = arity * length;
    g_autofree IrValue *values = g_new(IrValue, map.operand_count);
    for (uint32_t i = 0; i < map.operand_count; i++)
        values[i] = operands[i % length].values[i / length];
    map.operands = values;
    IrValue first = ir_append(emitter->builder, map);
    for (uint32_t i = 0; i < length; i++) {
        EmittedValue *slot = slot_of(emitter, nodes[i]);
        slot->emitted = slot->in_block = true;
        slot->value = first + i;
    }
}

static uint64_t likeness(const FlowNode *node) {
    uint64_t detail = activation_of(node)              ? IR_OP_COUNT + activation_of(node)->index
                      : node->kind == FLOW_SUM         ? node->operands->count
                      : node->kind == FLOW_INSTRUCTION ? node->instruction->op
                      : node->kind == FLOW_RECTIFIER   ? (uint64_t)(fmpq_sgn(node->leak) + 1)
                                                       : 0;
    return (uint64_t)node->kind << 32 | detail;
}

// The first value that a node reads, below the distance from there to the last.
static uint64_t footprint(const FlowEmitter *emitter, const FlowNode *node) {
    if (node->kind == FLOW_RESULT || !node->root || !node->operands[node->operand_count - 1].count)
        return 0;
    Form end = node->operands[node->operand_count - 1];
    IrValue first = slot_of(emitter, node->root)->value;
    IrValue last = slot_of(emitter, form_node(emitter->flow, end, end.count - 1))->value;
    return (uint64_t)(last - first) << 32 | first;
}

// Like nodes in this order read consecutive values, as the channels of a pool do.
static int by_likeness_and_footprint(const void *left, const void *right, void *emitter) {
    const FlowNode *a = *(FlowNode *const *)left, *b = *(FlowNode *const *)right;
    bool alike = likeness(a) == likeness(b);
    uint64_t first = alike ? footprint(emitter, a) : likeness(a);
    uint64_t second = alike ? footprint(emitter, b) : likeness(b);
    return (first > second) - (first < second);
}

static void emit_level(FlowEmitter *emitter, FlowNode **nodes, size_t count) {
    g_autoptr(Arena) scratch = arena_new();
    emitter->scratch = scratch;
    size_t sums = 0;
    while (sums < count && nodes[sums]->kind == FLOW_SUM)
        sums++;
    emit_blocks(emitter, nodes, sums);
    if (emitter->slid)
        g_qsort_with_data(nodes, (gint)count, sizeof(FlowNode *), by_likeness_and_footprint,
                          emitter);
    EmittedOperands *operands = ARENA_NEW(scratch, EmittedOperands, count);
    for (size_t i = 0; i < count; i++)
        if (!slot_of(emitter, nodes[i])->emitted && nodes[i]->kind != FLOW_RESULT)
            operands[i] = emit_operands(emitter, nodes[i]);
    for (size_t i = 0; i < count; i++) {
        EmittedValue *slot = slot_of(emitter, nodes[i]);
        if (nodes[i]->kind == FLOW_RESULT)
            slot->value = slot_of(emitter, node_root(nodes[i]))->value + nodes[i]->index;
        else if (!slot->emitted && activation_of(nodes[i]))
            emit_activations(emitter, nodes + i, operands + i, count - i);
        else if (!slot->emitted)
            slot->value = emit_node(emitter, nodes[i], operands[i]);
    }
}

static void note_reader(FlowEmitter *emitter, const Form *operand, const FlowNode *reader) {
    if (operand->count == 0)
        return;
    const FlowNode *node = form_node(emitter->flow, *operand, 0);
    EmittedValue *slot = slot_of(emitter, node);
    if (slot->wanted)
        return;
    slot->wanted = operand;
    slot->reader = reader;
    if (node->kind == FLOW_SUM) {
        slot->scale = operand->weights;
        slot->offset = node->uses == 1 ? operand->bias : EXACT_ZERO;
    }
}

static void plan_slots(FlowEmitter *emitter, const Flow *flow) {
    for (size_t place = 0; place < flow->live_count; place++) {
        const FlowNode *node = flow->live[place];
        EmittedValue *slot = emitter->slots + place;
        *slot = (EmittedValue){.level = node->kind != FLOW_INPUT,
                               .value = place,
                               .scale = EXACT_ONE,
                               .offset = EXACT_ZERO};
        for (uint32_t i = 0; i < node->operand_count; i++) {
            const Form *operand = node->operands + i;
            for (uint32_t k = 0; k < operand->count; k++)
                slot->level = MAX(slot->level,
                                  slot_of(emitter, form_node(emitter->flow, *operand, k))->level +
                                      (node->kind != FLOW_RESULT));
            if (node->kind != FLOW_SUM && node->kind != FLOW_RESULT)
                note_reader(emitter, operand, node);
        }
    }
    for (size_t i = 0; i < flow->output_count; i++)
        note_reader(emitter, flow->outputs + i, NULL);
}

// The sort is stable, so like nodes keep their order.
static int by_level_and_likeness(const void *left, const void *right, void *emitter) {
    const FlowNode *a = *(FlowNode *const *)left, *b = *(FlowNode *const *)right;
    uint64_t first = slot_of(emitter, a)->level, second = slot_of(emitter, b)->level;
    if (first == second) {
        first = likeness(a);
        second = likeness(b);
    }
    return (first > second) - (first < second);
}

const IrFunction *emit_function(IrBuilder *builder, Arena *program, const Flow *flow) {
    g_autofree EmittedValue *slots = g_new(EmittedValue, flow->live_count);
    g_autoptr(GHashTable) maps = emitter_map_table();
    FlowEmitter emitter = {builder, program, NULL, slots, flow, maps, .slid = false};
    plan_slots(&emitter, flow);
    g_autoptr(GPtrArray) order = g_ptr_array_sized_new(flow->live_count);
    for (size_t place = flow->input_count; place < flow->live_count; place++)
        g_ptr_array_add(order, flow->live[place]);
    g_ptr_array_sort_with_data(order, by_level_and_likeness, &emitter);

    ir_begin_function(builder, flow->input_count);
    FlowNode **nodes = (FlowNode **)order->pdata;
    for (size_t first = 0, end = 0; first < order->len; first = end) {
        uint32_t level = slot_of(&emitter, nodes[first])->level;
        while (end < order->len && slot_of(&emitter, nodes[end])->level == level)
            end++;
        emit_level(&emitter, nodes + first, end - first);
    }
    g_autofree IrValue *outputs = g_new(IrValue, flow->output_count);
    for (size_t i = 0; i < flow->output_count; i++)
        outputs[i] = emit_operand(&emitter, flow->outputs[i]);
    return ir_end_function(builder, outputs, flow->output_count);
}
