// Nodes run on demand, from the wanted outputs back, so their order in the file does not matter and
// nothing behind a cut is looked at. A symbolic batch dimension is 1. A fixed one is traced in
// full, and dropped only if every row turns out to be the same function of its own inputs.
#include "formats/onnx/trace.h"

#include "formats/onnx/operators.h"

typedef struct {
    const Onnx__NodeProto *producer;
    const Onnx__TensorProto *initializer;
    const Tensor *tensor;
    bool open, done;   // its producer is waiting for inputs; its producer has run
    size_t next_input; // of the open producer
} Slot;

typedef struct {
    Tracer *tracer;
    const Storage *storage;
    const Onnx__GraphProto *graph;
    int64_t opset;
    GHashTable *slots; // by name
    size_t batch;      // the leading dimension that all inputs share, or 1
    const Onnx__NodeProto *culprit;
} Run;

static bool is_given(const char *name) {
    return name && *name;
}

static Slot *slot_of(const Run *run, const char *name) {
    return g_hash_table_lookup(run->slots, name ? name : "");
}

static Slot *define(Run *run, const char *name) {
    if (!is_given(name) || slot_of(run, name))
        return tracer_fail(run->tracer, ERROR_INPUT,
                           "the tensor \"%s\" is defined twice, or has no name",
                           tracer_quote(run->tracer, name));
    Slot *slot = ARENA_NEW(run->tracer->arena, Slot, 1);
    g_hash_table_insert(run->slots, (void *)name, slot);
    return slot;
}

static bool define_tensors(Run *run) {
    for (size_t i = 0; i < run->graph->n_initializer; i++) {
        Slot *slot = define(run, run->graph->initializer[i]->name);
        if (!slot)
            return false;
        slot->initializer = run->graph->initializer[i];
    }
    for (size_t i = 0; i < run->graph->n_node; i++) {
        const Onnx__NodeProto *node = run->graph->node[i];
        for (size_t k = 0; k < node->n_output; k++) {
            Slot *slot = is_given(node->output[k]) ? define(run, node->output[k]) : NULL;
            if (slot)
                slot->producer = node;
        }
    }
    return !run->tracer->error;
}

static const Onnx__TypeProto__Tensor *tensor_type(const Onnx__ValueInfoProto *value) {
    bool tensor = value->type && value->type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    return tensor ? value->type->tensor_type : NULL;
}

static Tensor *declare_input(Tracer *tracer, const Onnx__ValueInfoProto *input) {
    const Onnx__TypeProto__Tensor *type = tensor_type(input);
    const char *name = tracer_quote(tracer, input->name);
    if (!type || !type->shape || type->elem_type == ONNX_TYPE(STRING))
        return tracer_fail(tracer, ERROR_INPUT,
                           "the input \"%s\" is not a tensor of numbers with a stated shape", name);
    size_t rank = type->shape->n_dim, open_axes = 0;
    int64_t dims[MODEL_MAX_RANK];
    for (size_t axis = 0; axis < MIN(rank, MODEL_MAX_RANK); axis++) {
        const Onnx__TensorShapeProto__Dimension *dim = type->shape->dim[axis];
        bool fixed = dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE &&
                     dim->dim_value > 0;
        if (!fixed && ++open_axes > 1)
            return tracer_fail(tracer, ERROR_INPUT,
                               "axis %zu of the input \"%s\" has no fixed length; only the batch "
                               "axis may be left open",
                               axis, name);
        dims[axis] = fixed ? dim->dim_value : 1;
    }
    Shape shape;
    return shape_from_integers(tracer, &shape, dims, rank)
               ? tensor_new(tracer, shape, type->elem_type, false)
               : NULL;
}

static bool define_inputs(Run *run, Trace *trace) {
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    for (size_t i = 0; i < run->graph->n_input; i++) {
        const Slot *known = slot_of(run, run->graph->input[i]->name);
        if (known && known->initializer)
            continue;
        Slot *slot = define(run, run->graph->input[i]->name);
        Tensor *tensor = slot ? declare_input(run->tracer, run->graph->input[i]) : NULL;
        if (!tensor)
            return false;
        slot->tensor = tensor;
        size_t leading = tensor->shape.rank > 1 ? tensor->shape.dims[0] : 1;
        run->batch = inputs->len == 0 || run->batch == leading ? leading : 1;
        if (trace->input_type != ONNX_TYPE(DOUBLE))
            trace->input_type = tensor->type;
        g_ptr_array_add(inputs, tensor);
    }
    size_t place = 0;
    for (size_t i = 0; i < inputs->len; i++) {
        Tensor *tensor = g_ptr_array_index(inputs, i);
        size_t each = tensor->count / run->batch;
        for (size_t k = 0; k < tensor->count; k++)
            tensor->forms[k] = wiring_input(&run->tracer->wiring, k / each, place + k % each);
        place += each;
    }
    return inputs->len || tracer_fail(run->tracer, ERROR_INPUT, "the model has no input");
}

static bool blame(Run *run, const Onnx__NodeProto *node) {
    Tracer *tracer = run->tracer;
    const char *name = is_given(node->name) ? node->name : node->output[0];
    g_prefix_error(&tracer->error, "node \"%s\" (%s): ", tracer_quote(tracer, name),
                   tracer_quote(tracer, node->op_type));
    run->culprit = node;
    return false;
}

// The tensor of a slot whose producer, if it has one, has run.
static const Tensor *tensor_of(Run *run, const char *name) {
    Tracer *tracer = run->tracer;
    Slot *slot = slot_of(run, name);
    if (!slot)
        return tracer_fail(tracer, ERROR_INPUT, "nothing in the file defines the tensor \"%s\"",
                           tracer_quote(tracer, name));
    if (!slot->tensor && slot->initializer) {
        slot->tensor = tensor_decode(tracer, run->storage, slot->initializer);
        g_prefix_error(&tracer->error, "tensor \"%s\": ", tracer_quote(tracer, name));
    } else if (!slot->tensor) {
        tracer_fail(tracer, ERROR_INPUT,
                    "the tensor \"%s\" is a label, a mask or a statistic, which no layer gives",
                    tracer_quote(tracer, name));
    }
    return slot->tensor;
}

static bool run_node(Run *run, const Onnx__NodeProto *node) {
    g_autofree const Tensor **inputs = g_new0(const Tensor *, node->n_input);
    g_autofree const Tensor **outputs = g_new0(const Tensor *, node->n_output);
    for (size_t i = 0; i < node->n_input && operator_is_known(node); i++) {
        inputs[i] = is_given(node->input[i]) ? tensor_of(run, node->input[i]) : NULL;
        if (run->tracer->error)
            return blame(run, node);
    }
    Call call = {run->tracer, run->storage, node, run->opset, 0, node->n_input, inputs, outputs};
    if (!operator_run(&call))
        return blame(run, node);
    for (size_t i = 0; i < node->n_output; i++)
        if (is_given(node->output[i]))
            *slot_of(run, node->output[i]) =
                (Slot){.producer = node, .tensor = outputs[i], .done = true};
    return true;
}

// A depth-first walk with a stack of its own, since models can be very deep.
static const Tensor *demand(Run *run, const char *name) {
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    Slot *next = slot_of(run, name);
    do {
        if (next && next->open)
            return tracer_fail(run->tracer, ERROR_INPUT, "the graph has a cycle");
        if (next && next->producer && !next->done) {
            next->open = true;
            g_ptr_array_add(stack, next);
        }
        next = NULL;
        Slot *top = stack->len ? g_ptr_array_index(stack, stack->len - 1) : NULL;
        if (top && top->next_input < top->producer->n_input)
            next = slot_of(run, top->producer->input[top->next_input++]);
        else if (top && run_node(run, top->producer))
            g_ptr_array_set_size(stack, (int)stack->len - 1);
        else if (top)
            return NULL;
    } while (stack->len);
    return tensor_of(run, name);
}

// Whether some layer lies before the tensor, so that a cut there leaves a network.
static bool is_worth_cutting(const Run *run, const char *name) {
    const Slot *slot = slot_of(run, name);
    const Tensor *tensor = slot ? slot->tensor : NULL;
    const Sources *sources =
        tensor && tensor->forms && tensor->count ? tensor->forms->sources : NULL;
    return sources && (sources->count > 1 || sources->ready.level > 0);
}

// Another of the model's outputs if one can be compiled, or else what the failed node reads.
static const char *useful_cut(Run *run) {
    const Onnx__NodeProto *culprit = run->culprit;
    GError *first = g_steal_pointer(&run->tracer->error);
    const char *cut = NULL;
    for (size_t i = 0; !cut && i < run->graph->n_output; i++) {
        const char *name = run->graph->output[i]->name;
        cut = demand(run, name) && is_worth_cutting(run, name) ? name : NULL;
        g_clear_error(&run->tracer->error);
    }
    for (size_t i = 0; !cut && culprit && i < culprit->n_input; i++)
        cut = is_worth_cutting(run, culprit->input[i]) ? culprit->input[i] : NULL;
    run->tracer->error = first;
    return cut;
}

static void append_hint(Tracer *tracer, const char *hint) {
    char *message = g_strconcat(tracer->error->message, hint, NULL);
    g_free(tracer->error->message);
    tracer->error->message = message;
}

static bool check_cut(const Run *run, const char *cut) {
    if (slot_of(run, cut))
        return true;
    Tracer *tracer = run->tracer;
    tracer_fail(tracer, ERROR_INPUT, "the model has no tensor \"%s\"", tracer_quote(tracer, cut));
    const char *separator = "; its last tensors are ";
    for (size_t i = run->graph->n_node - MIN(run->graph->n_node, 8); i < run->graph->n_node; i++) {
        const Onnx__NodeProto *node = run->graph->node[i];
        if (node->n_output == 0)
            continue;
        append_hint(tracer, arena_printf(tracer->arena, "%s\"%s\" (%s)", separator,
                                         tracer_quote(tracer, node->output[node->n_output - 1]),
                                         tracer_quote(tracer, node->op_type)));
        separator = ", ";
    }
    return false;
}

static bool rows_repeat(const Tensor *tensor, size_t batch) {
    size_t each = tensor->count / batch;
    if (tensor->shape.rank == 0 || tensor->shape.dims[0] != batch)
        return false;
    for (size_t i = 0; i < tensor->count; i++)
        if (!form_repeats(tensor->forms[i], i / each, tensor->forms[i % each]))
            return false;
    return true;
}

static bool collect_outputs(Run *run, const char *cut, Trace *trace) {
    Tracer *tracer = run->tracer;
    g_autoptr(GPtrArray) tensors = g_ptr_array_new();
    trace->one_row = true;
    for (size_t i = 0; i < (cut ? 1 : run->graph->n_output); i++) {
        Tensor *tensor =
            tensor_as_forms(tracer, demand(run, cut ? cut : run->graph->output[i]->name));
        if (!tensor) {
            const char *useful = tracer->error->code == ERROR_INPUT ? useful_cut(run) : NULL;
            if (useful)
                append_hint(tracer, arena_printf(tracer->arena,
                                                 "; load(..., output = \"%s\") leaves it out",
                                                 tracer_quote(tracer, useful)));
            return false;
        }
        trace->one_row &= rows_repeat(tensor, run->batch);
        g_ptr_array_add(tensors, tensor);
    }
    trace->outputs = arena_array(tracer->arena, sizeof(Form));
    for (size_t i = 0; i < tensors->len; i++) {
        const Tensor *tensor = g_ptr_array_index(tensors, i);
        g_array_append_vals(trace->outputs, tensor->forms,
                            tensor->count / (trace->one_row ? run->batch : 1));
    }
    return trace->outputs->len || tracer_fail(tracer, ERROR_INPUT, "the model has no output");
}

// Files from before operator sets were numbered mean the first. A model may import only ai.onnx.ml.
static int64_t standard_opset(const Onnx__ModelProto *model) {
    for (size_t i = 0; i < model->n_opset_import; i++) {
        const char *domain = model->opset_import[i]->domain;
        if (!is_given(domain) || g_str_equal(domain, "ai.onnx"))
            return model->opset_import[i]->version;
    }
    return 1;
}

bool onnx_trace(Tracer *tracer, const Storage *storage, const Onnx__ModelProto *model,
                const char *cut, Trace *trace) {
    Run run = {.tracer = tracer,
               .storage = storage,
               .graph = model->graph,
               .opset = standard_opset(model),
               .slots = arena_hash_table(tracer->arena, g_str_hash, g_str_equal),
               .batch = 1};
    *trace = (Trace){0};
    return define_tensors(&run) && define_inputs(&run, trace) && (!cut || check_cut(&run, cut)) &&
           collect_outputs(&run, cut, trace);
}
