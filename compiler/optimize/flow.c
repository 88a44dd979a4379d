// The nodes of a flow.
#include "optimize/flow.h"

#include "support/inner_arena.h"

enum {
    // A sum whose weights are beyond 2^±this is rescaled, so that its value fits the arithmetic.
    USUAL_EXPONENT = 32,
    // Exact bounds pay in small constructions, not in trained layers.
    BOUNDED_SUM_TERMS = 16,
    BOUND_BITS = 4096,
};

static bool proportional(Form a, Form b) {
    g_auto(Rational) ratio = RATIONAL_ZERO;
    g_auto(Rational) scaled = RATIONAL_ZERO;
    bool equal = linear_form_same_indices(a, b);
    fmpq_div(ratio, a.weights, b.weights);
    for (uint32_t i = 1; equal && i < a.count; i++) {
        fmpq_mul(scaled, b.weights + i, ratio);
        equal = fmpq_equal(a.weights + i, scaled);
    }
    return equal;
}

static bool same_instruction(const IrInstruction *a, const IrInstruction *b) {
    const IrOperation *operation = ir_operation(a->op);
    return a->op == b->op && (!operation->same || operation->same(a, b));
}

static guint stored_hash(const void *node) {
    return ((const FlowNode *)node)->hash;
}

static gboolean equal_nodes(const void *left, const void *right) {
    const FlowNode *a = left, *b = right;
    if (a->kind != b->kind || a->operand_count != b->operand_count)
        return false;
    if (a->kind == FLOW_SUM)
        return proportional(a->operands[0], b->operands[0]);
    for (uint32_t i = 0; i < a->operand_count; i++)
        if (!linear_form_equal(a->operands[i], b->operands[i]))
            return false;
    if (a->kind == FLOW_HELD)
        return true;
    if (a->kind == FLOW_CURVE)
        return a->curve == b->curve;
    return a->kind == FLOW_RECTIFIER ? fmpq_equal(a->leak, b->leak)
                                     : same_instruction(a->instruction, b->instruction);
}

static guint hash_operands(guint hash, const Form *operands, size_t count) {
    for (size_t i = 0; i < count; i++) {
        hash = hash_combine(hash, rational_hash(operands[i].bias));
        if (operands[i].count)
            hash = hash_combine(hash_combine(hash, operands[i].indices[0]),
                                rational_hash(operands[i].weights));
    }
    return hash;
}

// The same for proportional sums.
static guint hash_direction(Form sum) {
    g_auto(Rational) ratio = RATIONAL_ZERO;
    guint hash = 0;
    for (uint32_t i = 0; i < sum.count; i++)
        hash = hash_combine(
            hash, sum.indices[i] + (fmpq_sgn(sum.weights + i) == fmpq_sgn(sum.weights)) * 0x10000U);
    for (uint32_t i = 1; i < sum.count; i += 1 + sum.count / 8) {
        fmpq_div(ratio, sum.weights + i, sum.weights);
        hash = hash_combine(hash, rational_hash(ratio));
    }
    return hash;
}

static FlowNode *add_node(Flow *flow, FlowNode key) {
    FlowNode *node = arena_copy(flow->arena, &key, 1, sizeof key);
    node->operands = arena_copy(flow->arena, key.operands, key.operand_count, sizeof(Form));
    node->id = flow->nodes->len;
    node->root =
        key.operand_count && key.operands->count ? form_node(flow, *key.operands, 0) : NULL;
    g_ptr_array_add(flow->nodes, node);
    if (key.kind != FLOW_INPUT && key.kind != FLOW_RESULT)
        g_hash_table_add(flow->known, node);
    return node;
}

Flow *flow_new(CurveTable *curves, size_t input_count) {
    Arena *arena = inner_arena_new(curve_table_arena(curves));
    Flow *flow = ARENA_NEW(arena, Flow, 1);
    Form *inputs = ARENA_NEW(arena, Form, input_count);
    *flow = (Flow){.arena = arena,
                   .curves = curves,
                   .nodes = arena_pointer_array(arena),
                   .known = arena_hash_table(arena, stored_hash, equal_nodes),
                   .input_count = input_count,
                   .inputs = inputs};
    linear_sum_init_in(arena, &flow->pending);
    for (size_t i = 0; i < input_count; i++)
        inputs[i] = form_of_node(add_node(flow, (FlowNode){.kind = FLOW_INPUT}));
    return flow;
}

void flow_free(Flow *flow) {
    if (flow)
        arena_free(flow->arena);
}

static void count_uses(Flow *flow, const Form *forms, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (uint32_t k = 0; k < forms[i].count; k++)
            form_node(flow, forms[i], k)->uses++;
}

void flow_finish(Flow *flow, const Form *outputs, size_t count) {
    Form *sealed = ARENA_NEW(flow->arena, Form, count);
    for (size_t i = 0; i < count; i++)
        sealed[i] = flow_seal(flow, outputs[i]);
    flow->outputs = sealed;
    flow->output_count = count;
    count_uses(flow, sealed, count);
    FlowNode **nodes = (FlowNode **)flow->nodes->pdata;
    for (size_t id = flow->nodes->len; id-- > flow->input_count;)
        if (nodes[id]->uses)
            count_uses(flow, nodes[id]->operands, nodes[id]->operand_count);
    flow->live = ARENA_NEW(flow->arena, FlowNode *, flow->nodes->len);
    for (size_t id = 0; id < flow->nodes->len; id++) {
        if (id < flow->input_count || nodes[id]->uses) {
            nodes[id]->place = flow->live_count;
            flow->live[flow->live_count++] = nodes[id];
        }
    }
}

static const fmpq *if_short(const fmpq *bound) {
    return bound && fmpq_height_bits(bound) <= BOUND_BITS ? bound : NULL;
}

static Interval sum_bounds(Flow *flow, Form sum) {
    if (sum.count > BOUNDED_SUM_TERMS)
        return (Interval){0};
    g_autoptr(Arena) scratch = arena_new();
    Interval bounds = interval_closed(EXACT_ZERO, EXACT_ZERO);
    for (uint32_t i = 0; i < sum.count; i++)
        bounds =
            interval_add_scaled(scratch, bounds, sum.weights + i, form_node(flow, sum, i)->bounds);
    return interval_copy(flow->arena, interval_closed(if_short(bounds.low), if_short(bounds.high)));
}

static Form with_usual_scale(Flow *flow, Form sum) {
    slong exponent = WORD_MIN;
    for (uint32_t i = 0; i < sum.count; i++) {
        slong bits = (slong)fmpz_bits(fmpq_numref(sum.weights + i)) -
                     (slong)fmpz_bits(fmpq_denref(sum.weights + i));
        exponent = MAX(exponent, bits);
    }
    if (labs(exponent) <= USUAL_EXPONENT)
        return sum;
    return flow_affine(flow, exact_shift(flow->arena, EXACT_ONE, -exponent), sum, EXACT_ZERO);
}

Form flow_seal(Flow *flow, Form form) {
    if (form.count <= 1)
        return form;
    Form sum = form;
    sum.bias = EXACT_ZERO;
    FlowNode key = {
        .kind = FLOW_SUM, .hash = hash_direction(sum), .operand_count = 1, .operands = &sum};
    FlowNode *node = g_hash_table_lookup(flow->known, &key);
    if (!node) {
        sum = with_usual_scale(flow, sum);
        key.bounds = sum_bounds(flow, sum);
        node = add_node(flow, key);
    }
    return (Form){1, &node->id, exact_div(flow->arena, form.weights, node->operands[0].weights),
                  form.bias};
}

Form flow_hold(Flow *flow, Form form) {
    form = flow_seal(flow, form);
    if (form.count == 0 || (form_node(flow, form, 0)->kind == FLOW_HELD &&
                            linear_form_equal(form, form_of_node(form_node(flow, form, 0)))))
        return form;
    FlowNode key = {.kind = FLOW_HELD,
                    .hash = hash_operands(FLOW_HELD, &form, 1),
                    .operand_count = 1,
                    .operands = &form};
    const FlowNode *node = g_hash_table_lookup(flow->known, &key);
    return form_of_node(node ? node : add_node(flow, key));
}

Form flow_curve_of_root(Flow *flow, Curve curve, FlowNode *root) {
    g_autoptr(Arena) scratch = arena_new();
    Form operand = form_of_node(root);
    curve.base = polyline_trim(scratch, curve.base, root->bounds);
    if (curve_is_affine(curve))
        return flow_affine(flow, curve.base->slopes, operand, curve.base->intercept);

    fmpq *factor = arena_rationals(flow->arena, 2), *offset = factor + 1;
    const KeptCurve *kept = curve_table_keep(flow->curves, curve, factor, offset);
    FlowNode key = {.kind = FLOW_CURVE,
                    .hash = hash_combine(kept->hash, root->id),
                    .operand_count = 1,
                    .operands = &operand,
                    .curve = kept};
    FlowNode *node = g_hash_table_lookup(flow->known, &key);
    if (!node) {
        key.bounds = interval_copy(
            flow->arena, curve_range(scratch, kept->curve, kept->hull_range, root->bounds));
        node = add_node(flow, key);
    }
    return (Form){1, &node->id, factor, offset};
}

Form flow_curve(Flow *flow, Curve curve, Form argument) {
    g_autoptr(Arena) scratch = arena_new();
    argument = flow_seal(flow, argument);
    if (argument.count == 0)
        return flow_constant(flow, curve_value(scratch, curve, argument.bias));
    FlowNode *node = form_node(flow, argument, 0);
    curve = curve_substitute(scratch, curve, argument.weights, argument.bias);
    curve.base = polyline_trim(scratch, curve.base, node->bounds);
    Curve composed = {0};
    if (node->kind == FLOW_CURVE && !curve_is_affine(curve) &&
        curve_compose(scratch, curve, node->curve->curve, node->curve->hull_range, &composed))
        return flow_curve_of_root(flow, composed, node_root(node));
    return flow_curve_of_root(flow, curve, node);
}

Form flow_relu(Flow *flow, Form argument) {
    g_autoptr(Arena) scratch = arena_new();
    const Polyline *relu = polyline_clamp(scratch, interval_closed(EXACT_ZERO, NULL));
    return flow_curve(flow, curve_from_line(relu), argument);
}

Form flow_rectifier(Flow *flow, const fmpq *leak, Form argument) {
    argument = flow_seal(flow, argument);
    FlowNode key = {.kind = FLOW_RECTIFIER,
                    .hash = hash_operands(rational_hash(leak), &argument, 1),
                    .operand_count = 1,
                    .operands = &argument,
                    .leak = exact_copy(flow->arena, leak)};
    const FlowNode *node = g_hash_table_lookup(flow->known, &key);
    return form_of_node(node ? node : add_node(flow, key));
}

void flow_instruction(Flow *flow, IrInstruction instruction, const Form *operands, Form *results) {
    uint32_t count = instruction.operand_count, result_count = ir_result_count(&instruction);
    g_autofree Form *sealed = g_new(Form, count);
    for (uint32_t i = 0; i < count; i++)
        sealed[i] = flow_seal(flow, operands[i]);
    FlowNode key = {.kind = FLOW_INSTRUCTION,
                    .hash = hash_operands(instruction.op == IR_CALL
                                              ? instruction.call.callee->index << 8
                                              : instruction.op,
                                          sealed, count),
                    .operand_count = count,
                    .operands = sealed,
                    .instruction = &instruction};
    const FlowNode *node = g_hash_table_lookup(flow->known, &key);
    if (!node) {
        key.instruction = arena_copy(flow->arena, &instruction, 1, sizeof instruction);
        node = add_node(flow, key);
        Form first = form_of_node(node);
        for (uint32_t i = 1; i < result_count; i++)
            add_node(flow,
                     (FlowNode){
                         .kind = FLOW_RESULT, .operand_count = 1, .operands = &first, .index = i});
    }
    for (uint32_t i = 0; i < result_count; i++)
        results[i] = flow_result(flow, form_of_node(node), i);
}

void flow_activation(Flow *flow, const IrFunction *function, const Form *x, Form *y, size_t count) {
    IrInstruction map = {.op = IR_MAP, .operand_count = 1, .call = {function, 1}};
    for (size_t i = 0; function && i < count; i++)
        flow_instruction(flow, map, x + i, y + i);
    if (!function)
        flow_instruction(flow, (IrInstruction){.op = IR_SOFTMAX, .operand_count = count}, x, y);
}

Form flow_result(const Flow *flow, Form first, uint32_t index) {
    return form_of_node(g_ptr_array_index(flow->nodes, first.indices[0] + index));
}
