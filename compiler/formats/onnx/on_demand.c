#include "formats/onnx/on_demand.h"

TensorSlot *onnx_slot(const GraphRun *run, const char *name) {
    return g_hash_table_lookup(run->slots, name ? name : "");
}

TensorSlot *onnx_define(GraphRun *run, const char *name) {
    if (!onnx_name_is_given(name) || onnx_slot(run, name))
        return tracer_fail(run->tracer, ERROR_INPUT,
                           "the tensor \"%s\" is defined twice, or has no name",
                           tracer_quote(run->tracer, name));
    TensorSlot *slot = ARENA_NEW(run->tracer->arena, TensorSlot, 1);
    g_hash_table_insert(run->slots, (void *)name, slot);
    return slot;
}

bool onnx_define_tensors(GraphRun *run) {
    for (size_t i = 0; i < run->graph->n_initializer; i++) {
        TensorSlot *slot = onnx_define(run, run->graph->initializer[i]->name);
        if (!slot)
            return false;
        slot->initializer = run->graph->initializer[i];
    }
    for (size_t i = 0; i < run->graph->n_sparse_initializer; i++) {
        const Onnx__SparseTensorProto *sparse = run->graph->sparse_initializer[i];
        TensorSlot *slot = onnx_define(run, sparse->values ? sparse->values->name : NULL);
        if (!slot)
            return false;
        slot->sparse = sparse;
    }
    for (size_t i = 0; i < run->nodes->len; i++) {
        const OnnxNode *node = &g_array_index(run->nodes, OnnxNode, i);
        for (size_t k = 0; k < node->proto->n_output; k++) {
            const char *name = node->proto->output[k];
            TensorSlot *slot = onnx_name_is_given(name) ? onnx_define(run, name) : NULL;
            if (slot)
                slot->producer = node;
        }
    }
    return !run->tracer->error;
}

static bool blame(GraphRun *run, const Onnx__NodeProto *node) {
    g_prefix_error(&run->tracer->error, "%s: ", operator_show_node(run->tracer, node));
    run->culprit = node;
    return false;
}

// The tensor of a slot whose producer, if it has one, has run.
static const Tensor *tensor_of(GraphRun *run, const char *name) {
    OnnxReader *tracer = run->tracer;
    TensorSlot *slot = onnx_slot(run, name);
    if (!slot)
        return tracer_fail(tracer, ERROR_INPUT, "nothing in the file defines the tensor \"%s\"",
                           tracer_quote(tracer, name));
    if (!slot->tensor && (slot->initializer || slot->sparse)) {
        slot->tensor = slot->sparse ? tensor_decode_sparse(tracer, run->storage, slot->sparse)
                                    : tensor_decode(tracer, run->storage, slot->initializer);
        g_prefix_error(&tracer->error, "tensor \"%s\": ", tracer_quote(tracer, name));
    } else if (!slot->tensor) {
        tracer_fail(tracer, ERROR_INPUT,
                    "the tensor \"%s\" is a label, a mask or a statistic, which no layer gives",
                    tracer_quote(tracer, name));
    }
    return slot->tensor;
}

static bool run_node(GraphRun *run, const OnnxNode *producer) {
    const Onnx__NodeProto *node = producer->proto;
    g_autofree const Tensor **inputs = g_new0(const Tensor *, node->n_input);
    g_autofree const Tensor **outputs = g_new0(const Tensor *, node->n_output);
    g_autofree BatchPlace *places = g_new0(BatchPlace, node->n_input);
    g_autofree BatchPlace *results = g_new0(BatchPlace, node->n_output);
    g_autoptr(GArray) lanes = g_array_new(false, false, sizeof(Lane));
    OnnxCall call = {
        run->tracer, run->storage, node, operator_row(node), producer->opset, 0, node->n_input,
        inputs,      outputs,      lanes};
    for (size_t i = 0; i < node->n_input && call.row; i++) {
        if (!onnx_name_is_given(node->input[i]))
            continue;
        inputs[i] = tensor_of(run, node->input[i]);
        if (!inputs[i])
            return blame(run, node);
        places[i] = onnx_slot(run, node->input[i])->place;
    }
    if (!batch_run(&run->batch, &call, places, results))
        return blame(run, node);
    for (size_t i = 0; i < node->n_output; i++)
        if (onnx_name_is_given(node->output[i]))
            *onnx_slot(run, node->output[i]) = (TensorSlot){
                .producer = producer, .tensor = outputs[i], .place = results[i], .done = true};
    return true;
}

// Of an If whose condition has run: the result of the branch that it takes.
static const char *branch_result(GraphRun *run, const Onnx__NodeProto *node) {
    const Tensor *condition = tensor_of(run, node->input[0]);
    if (!condition)
        return NULL;
    if (!condition->numbers || condition->count != 1)
        return tracer_fail(
            run->tracer, ERROR_INPUT,
            "its condition must be one value that does not depend on the model's input");
    if (condition->numbers[0] == 0 && node->n_input < 3)
        return tracer_fail(run->tracer, ERROR_INPUT, "its Loop ends before its count of turns");
    BatchPlace place = onnx_slot(run, node->input[0])->place;
    if (!place.batched && !place.powers)
        return node->input[condition->numbers[0] != 0 ? 1 : 2];
    run->batch.verdict = BATCH_MIXED;
    return tracer_fail(run->tracer, ERROR_INPUT, "it depends on the length of the open axis");
}

// An If becomes an Identity, so that the other branch is never looked at.
static bool take_branch(GraphRun *run, TensorSlot *slot) {
    const OnnxNode *node = slot->producer;
    const char *result = branch_result(run, node->proto);
    if (!result)
        return blame(run, node->proto);
    OnnxNode chosen = {onnx_identity_node(run->tracer->arena, result, node->proto->output[0]),
                       node->opset, false};
    slot->producer = arena_copy(run->tracer->arena, &chosen, 1, sizeof chosen);
    slot->next_input = 0;
    return true;
}

// A depth-first walk with a stack of its own, since models can be very deep.
const Tensor *onnx_demand(GraphRun *run, const char *name) {
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    TensorSlot *next = onnx_slot(run, name);
    do {
        if (next && next->open)
            return tracer_fail(run->tracer, ERROR_INPUT, "the graph has a cycle");
        if (next && next->producer && !next->done) {
            next->open = true;
            g_ptr_array_add(stack, next);
        }
        next = NULL;
        TensorSlot *top = stack->len ? g_ptr_array_index(stack, stack->len - 1) : NULL;
        if (top && top->producer->chooses && top->next_input == 1 && !take_branch(run, top))
            return NULL;
        if (top && top->next_input < top->producer->proto->n_input)
            next = onnx_slot(run, top->producer->proto->input[top->next_input++]);
        else if (top && run_node(run, top->producer))
            g_ptr_array_set_size(stack, (int)stack->len - 1);
        else if (top)
            return NULL;
    } while (stack->len);
    return tensor_of(run, name);
}
