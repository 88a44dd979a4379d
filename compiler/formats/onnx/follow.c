// From a model's inputs to its outputs. The model is traced on one row of its batch. Where a fixed
// batch cannot be followed so, it is traced in full, and dropped only if its rows repeat.
#include "formats/onnx/follow.h"

#include "formats/onnx/advice.h"
#include "formats/onnx/inputs.h"
#include "formats/onnx/on_demand.h"
#include "formats/onnx/repeats.h"

// The first dimension that all inputs share, or 1; 0 if an axis is open.
static size_t batch_length(const GArray *inputs) {
    size_t length = 0;
    for (size_t i = 0; i < inputs->len; i++) {
        const OnnxInput *input = &g_array_index(inputs, OnnxInput, i);
        if (input->open_axis != SIZE_MAX)
            return 0;
        size_t leading = input->shape.rank > 1 ? input->shape.dims[0] : 1;
        if (!input->fixed)
            length = !length || length == leading ? leading : 1;
    }
    return length;
}

static bool define_inputs(GraphRun *run, OnnxPass *trace) {
    size_t first_place = 0;
    for (size_t i = 0; i < run->inputs->len; i++) {
        OnnxInput input = g_array_index(run->inputs, OnnxInput, i);
        size_t axis = run->batch.length ? 0 : input.open_axis;
        bool batched = run->follows_batch && axis != SIZE_MAX;
        if (batched)
            input.shape.dims[axis] = 1;
        TensorSlot *slot = onnx_define(run, input.value->name);
        Tensor *tensor =
            slot ? tensor_new(run->tracer, input.shape, input.type, input.fixed) : NULL;
        if (!tensor)
            return false;
        if (input.fixed) {
            tensor->numbers[0] = type_round(input.type, (double)*input.fixed);
            slot->tensor = tensor;
            continue;
        }
        *slot = (TensorSlot){.tensor = tensor,
                             .place = {.batched = batched, .axis = batched ? axis : 0}};
        if (type_is_integer(input.type))
            tensor->range = type_range(input.type);
        if (trace->input_type != ONNX_TYPE(DOUBLE))
            trace->input_type = input.type;
        size_t each = tensor->count / run->rows;
        for (size_t k = 0; k < tensor->count; k++) {
            size_t place = first_place + k % each;
            tensor->forms[k] = wiring_input(&run->tracer->wiring, k / each);
            g_array_append_val(run->places, place);
        }
        first_place += each;
    }
    return true;
}

static bool check_cut(const GraphRun *run) {
    if (!run->cut || onnx_slot(run, run->cut))
        return true;
    OnnxReader *tracer = run->tracer;
    tracer_fail(tracer, ERROR_INPUT, "the model has no tensor \"%s\"",
                tracer_quote(tracer, run->cut));
    const char *separator = "; its last tensors are ";
    for (size_t i = run->graph->n_node - MIN(run->graph->n_node, 8); i < run->graph->n_node; i++) {
        const Onnx__NodeProto *node = run->graph->node[i];
        if (node->n_output == 0)
            continue;
        tracer_add_to_error(tracer, "%s\"%s\" (%s)", separator,
                            tracer_quote(tracer, node->output[node->n_output - 1]),
                            tracer_quote(tracer, node->op_type));
        separator = ", ";
    }
    return false;
}

static const Tensor *demand_output(GraphRun *run, const char *name) {
    const Tensor *tensor = onnx_demand(run, name);
    if (tensor && tensor->unknown)
        return tracer_fail(run->tracer, ERROR_INPUT, "%s", tensor->unknown);
    if (tensor && tensor->masked)
        return tracer_fail(run->tracer, ERROR_INPUT, "the output \"%s\": " ONNX_MASK_RULE,
                           tracer_quote(run->tracer, name));
    run->tracer->reports_missing |= tensor && tensor->nan_of;
    tensor = tensor_as_forms(run->tracer, tensor);
    if (!tensor || !run->follows_batch)
        return tensor;
    BatchPlace place = onnx_slot(run, name)->place;
    bool in_rows = place.batched && place.axis == 0 && tensor->shape.dims[0] == 1;
    if (!place.powers && (in_rows || !run->batch.length))
        return tensor;
    run->batch.verdict = BATCH_MIXED;
    return tracer_fail(run->tracer, ERROR_INPUT,
                       "the output \"%s\" depends on the length of the open axis",
                       tracer_quote(run->tracer, name));
}

// The tensor's part in one of `rows`.
static void add_port(OnnxReader *tracer, GArray *ports, const char *name, const Tensor *tensor,
                     size_t rows) {
    TensorShape shape = tensor->shape;
    shape.dims[0] /= rows;
    const Port *last = ports->len ? &g_array_index(ports, Port, ports->len - 1) : NULL;
    Port port = {name ? name : "", shape_show(tracer, &shape),
                 last ? last->offset + last->length : 0, tensor->count / rows};
    g_array_append_val(ports, port);
}

static const char *output_name(const GraphRun *run, size_t index) {
    return run->cut ? run->cut : run->graph->output[index]->name;
}

static void name_ports(const GraphRun *run, const GPtrArray *outputs, OnnxPass *trace) {
    OnnxReader *tracer = run->tracer;
    size_t rows = trace->one_row ? run->rows : 1;
    trace->input_ports = arena_array(tracer->arena, sizeof(Port));
    trace->output_ports = arena_array(tracer->arena, sizeof(Port));
    for (size_t i = 0; i < run->inputs->len; i++) {
        const char *name = g_array_index(run->inputs, OnnxInput, i).value->name;
        if (onnx_slot(run, name)->tensor->forms)
            add_port(tracer, trace->input_ports, name, onnx_slot(run, name)->tensor, rows);
    }
    for (size_t i = 0; i < outputs->len; i++)
        add_port(tracer, trace->output_ports, output_name(run, i), outputs->pdata[i], rows);
}

static bool collect_outputs(GraphRun *run, OnnxPass *trace) {
    OnnxReader *tracer = run->tracer;
    g_autoptr(GPtrArray) tensors = g_ptr_array_new();
    trace->one_row = true;
    for (size_t i = 0; i < (run->cut ? 1 : run->graph->n_output); i++) {
        const Tensor *y = demand_output(run, output_name(run, i));
        if (!y)
            return false;
        if (run->rows > 1 && trace->one_row)
            trace->one_row = y->shape.rank && y->shape.dims[0] == run->rows &&
                             rows_repeat(&tracer->wiring, (const size_t *)run->places->data,
                                         y->forms, y->count, run->rows);
        g_ptr_array_add(tensors, (void *)y);
    }
    name_ports(run, tensors, trace);
    trace->places = (const size_t *)run->places->data;
    trace->outputs = arena_array(tracer->arena, sizeof(WiringForm));
    for (size_t i = 0; i < tensors->len; i++) {
        const Tensor *tensor = g_ptr_array_index(tensors, i);
        g_array_append_vals(trace->outputs, tensor->forms,
                            tensor->count / (trace->one_row ? run->rows : 1));
    }
    return trace->outputs->len || tracer_fail(tracer, ERROR_INPUT, "the model has no output");
}

// Forms share the weights of a matrix, but layers will hold a copy for each use.
static bool check_weights(const GraphRun *run, const OnnxPass *trace) {
    const Wiring *wiring = &run->tracer->wiring;
    size_t neurons = wiring->neurons->len;
    double weights = 0;
    for (size_t i = 0; i < neurons + trace->outputs->len; i++) {
        WiringForm form = i < neurons ? wiring_neuron(wiring, i)->argument
                                      : g_array_index(trace->outputs, WiringForm, i - neurons);
        weights += form.sources ? (double)form.sources->count : 0;
    }
    return tracer_check_growth(run->tracer, weights / (double)(trace->one_row ? run->rows : 1),
                               "weights");
}

static bool trace_once(GraphRun *run, bool follows_batch, OnnxPass *trace) {
    Arena *arena = run->tracer->arena;
    *run->tracer = (OnnxReader){.arena = arena,
                                .wiring = wiring_new(arena),
                                .activations = run->tracer->activations,
                                .formulas = expressions_new(arena)};
    *trace = (OnnxPass){0};
    run->slots = arena_hash_table(arena, g_str_hash, g_str_equal);
    run->places = arena_array(arena, sizeof(size_t));
    run->follows_batch = follows_batch;
    run->rows = follows_batch ? 1 : MAX(run->batch.length, 1);
    run->batch.verdict = BATCH_KEPT;
    run->culprit = NULL;
    return onnx_define_tensors(run) && define_inputs(run, trace) && check_cut(run) &&
           collect_outputs(run, trace) && check_weights(run, trace);
}

static bool trace_batch(GraphRun *run, OnnxPass *trace) {
    OnnxReader *tracer = run->tracer;
    if (trace_once(run, run->batch.length != 1, trace))
        return true;
    BatchVerdict verdict = run->batch.verdict;
    if (run->batch.length ? run->batch.length == 1 : verdict != BATCH_SINGLE)
        return false;
    g_autoptr(GError) first = g_steal_pointer(&tracer->error);
    const Onnx__NodeProto *culprit = run->culprit;
    if (trace_once(run, false, trace))
        return true;
    // The size of the whole batch is not the cause if one row fails too.
    if (verdict == BATCH_KEPT && g_error_matches(tracer->error, NNC_ERROR, ERROR_LIMIT)) {
        g_error_free(tracer->error);
        tracer->error = g_steal_pointer(&first);
        run->culprit = culprit;
    }
    return false;
}

static void list_unsupported(const GraphRun *run) {
    OnnxReader *tracer = run->tracer;
    const char *list = onnx_unsupported(tracer, run->nodes, run->graph, run->cut);
    if (!list)
        return;
    if (run->culprit && !operator_row(run->culprit)) {
        g_clear_error(&tracer->error);
        tracer_fail(tracer, ERROR_INPUT, "unsupported: %s", list);
    } else {
        tracer_add_to_error(tracer, "; also unsupported: %s", list);
    }
}

// No layer gives a classifier's label, but its scores are its answer too.
static void offer_scores(GraphRun *run, OnnxPass *trace) {
    OnnxReader *tracer = run->tracer;
    run->cut = onnx_scores_output(tracer, run->nodes, run->graph);
    if (!run->cut)
        return;
    g_autoptr(GError) first = g_steal_pointer(&tracer->error);
    if (!trace_batch(run, trace)) {
        list_unsupported(run);
        return;
    }
    tracer->error = g_steal_pointer(&first);
    tracer_add_to_error(
        tracer, "; load(..., output = \"%s\") gives the scores that the label is picked from",
        tracer_quote(tracer, run->cut));
}

bool onnx_trace(OnnxReader *tracer, const Storage *storage, const Onnx__GraphProto *graph,
                const GArray *nodes, LoadOptions options, OnnxPass *trace) {
    GraphRun run = {.tracer = tracer,
                    .storage = storage,
                    .graph = graph,
                    .nodes = nodes,
                    .inputs = onnx_inputs(tracer, graph, options.shapes),
                    .cut = options.output};
    if (run.inputs) {
        run.batch.length = batch_length(run.inputs);
        if (trace_batch(&run, trace))
            return true;
    }
    if (run.batch.verdict == BATCH_MIXED)
        onnx_advise_shapes(tracer, graph);
    list_unsupported(&run);
    if (run.inputs && !run.cut && g_error_matches(tracer->error, NNC_ERROR, ERROR_INPUT))
        offer_scores(&run, trace);
    return false;
}
