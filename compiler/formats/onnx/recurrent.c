// RNN, GRU and LSTM, written out step by step. All the gates of a step that read the input and the
// state together are one dense layer.
#include <math.h>

#include "formats/onnx/elementwise.h"

enum { INPUT, WEIGHTS, RECURRENCE, BIASES, LENGTHS, FIRST_HIDDEN, FIRST_CELL, PEEPHOLES };

// One direction of a node. Its tensors are matrices, with a row for each gate's neuron or for each
// sequence of the batch.
typedef struct {
    const OnnxCall *call;
    size_t size;           // of the state
    size_t first_function; // in the node's list of activations
    const Tensor *weights, *recurrence, *input_bias, *state_bias, *peepholes;
    const Tensor *hidden, *cell;
} RecurrentCell;

typedef struct {
    size_t gates, functions, states;
    void (*step)(RecurrentCell *cell, const Tensor *x);
} CellKind;

static const Tensor *plus(const RecurrentCell *cell, const Tensor *a, const Tensor *b) {
    return tensor_combine(cell->call->tracer, SCALAR_ADD, a, b);
}

static const Tensor *times(const RecurrentCell *cell, const Tensor *a, const Tensor *b) {
    return tensor_combine(cell->call->tracer, SCALAR_MULTIPLY, a, b);
}

static const Tensor *one_minus(const RecurrentCell *cell, const Tensor *gate) {
    OnnxReader *tracer = cell->call->tracer;
    return tensor_combine(tracer, SCALAR_SUBTRACT,
                          tensor_scalar(tracer, cell->call->inputs[INPUT]->type, 1), gate);
}

static const Tensor *gates_of(const RecurrentCell *cell, const Tensor *all, size_t axis,
                              size_t first, size_t count) {
    return tensor_part(cell->call->tracer, all, axis, first * cell->size, count * cell->size);
}

// x W' + b, or h R' + b, for one gate.
static const Tensor *half_gate(const RecurrentCell *cell, const Tensor *x, bool of_state,
                               size_t gate) {
    const Tensor *weights = gates_of(cell, of_state ? cell->recurrence : cell->weights, 0, gate, 1);
    return plus(cell, tensor_project(cell->call->tracer, x, weights, true),
                gates_of(cell, of_state ? cell->state_bias : cell->input_bias, 0, gate, 1));
}

// x W' + h R' + both biases, for some gates.
static const Tensor *whole_gates(const RecurrentCell *cell, const Tensor *x, const Tensor *h,
                                 size_t first, size_t count) {
    OnnxReader *tracer = cell->call->tracer;
    const Tensor *weights[] = {gates_of(cell, cell->weights, 0, first, count),
                               gates_of(cell, cell->recurrence, 0, first, count)};
    const Tensor *bias =
        gates_of(cell, plus(cell, cell->input_bias, cell->state_bias), 0, first, count);
    if (h && h->numbers)
        return plus(cell, tensor_project(tracer, x, weights[0], true),
                    plus(cell, bias, tensor_project(tracer, h, weights[1], true)));
    const Tensor *both = tensor_concatenate(tracer, (const Tensor *[]){x, h}, 2, 1);
    return plus(cell, tensor_project(tracer, both, tensor_concatenate(tracer, weights, 2, 1), true),
                bias);
}

static bool function_is(const Onnx__AttributeProto *names, size_t index, const char *name) {
    ProtobufCBinaryData text = names->strings[index];
    return text.len == strlen(name) &&
           g_ascii_strncasecmp((const char *)text.data, name, text.len) == 0;
}

// Only the functions that have such a setting take one from the list.
static double setting(const OnnxCall *call, size_t index, const char *list, double fallback) {
    const Onnx__AttributeProto *values = call_attribute(call, list);
    size_t place = 0;
    for (size_t i = 0; i < index; i++)
        place += function_is(call_attribute(call, "activations"), i, "HardSigmoid");
    return values && place < values->n_floats ? values->floats[place] : (float)fallback;
}

static const Tensor *activate(const RecurrentCell *cell, size_t function, const Activation *usual,
                              const Tensor *x) {
    const OnnxCall *call = cell->call;
    const Onnx__AttributeProto *names = call_attribute(call, "activations");
    size_t index = cell->first_function + function;
    if (!names || !names->n_strings)
        return tensor_activate(call->tracer, usual, x, 0);
    const Activation *known[] = {ACTIVATION_SIGMOID, ACTIVATION_TANH, ACTIVATION_RELU};
    for (size_t i = 0; index < names->n_strings && i < G_N_ELEMENTS(known); i++)
        if (function_is(names, index, known[i]->name))
            return tensor_activate(call->tracer, known[i], x, 0);
    if (index < names->n_strings && function_is(names, index, "HardSigmoid"))
        return tensor_hard_sigmoid(call->tracer, x, setting(call, index, "activation_alpha", 0.2),
                                   setting(call, index, "activation_beta", 0.5));
    return tracer_fail(call->tracer, ERROR_INPUT,
                       "each of its activations must be Sigmoid, Tanh, Relu or HardSigmoid");
}

static const Tensor *open_gate(const RecurrentCell *cell, size_t function, const Activation *usual,
                               const Tensor *sum) {
    double limit = call_real(cell->call, "clip", INFINITY);
    return activate(cell, function, usual, tensor_clamp(cell->call->tracer, sum, -limit, limit));
}

static void step_plain(RecurrentCell *cell, const Tensor *x) {
    cell->hidden = open_gate(cell, 0, ACTIVATION_TANH, whole_gates(cell, x, cell->hidden, 0, 1));
}

static void step_gated(RecurrentCell *cell, const Tensor *x) {
    const Tensor *h = cell->hidden;
    const Tensor *gates = open_gate(cell, 0, ACTIVATION_SIGMOID, whole_gates(cell, x, h, 0, 2));
    const Tensor *update = gates_of(cell, gates, 1, 0, 1), *reset = gates_of(cell, gates, 1, 1, 1);
    const Tensor *sum = call_integer(cell->call, "linear_before_reset", 0)
                            ? plus(cell, half_gate(cell, x, false, 2),
                                   times(cell, reset, half_gate(cell, h, true, 2)))
                            : whole_gates(cell, x, times(cell, reset, h), 2, 1);
    cell->hidden =
        plus(cell, times(cell, one_minus(cell, update), open_gate(cell, 1, ACTIVATION_TANH, sum)),
             times(cell, update, h));
}

// The gates are in the order input, output, forget, and so are their peepholes.
static const Tensor *memory_gate(const RecurrentCell *cell, const Tensor *sums, size_t gate) {
    const Tensor *sum = gates_of(cell, sums, 1, gate, 1);
    if (call_input(cell->call, PEEPHOLES))
        sum = plus(cell, sum, times(cell, cell->cell, gates_of(cell, cell->peepholes, 0, gate, 1)));
    return open_gate(cell, 0, ACTIVATION_SIGMOID, sum);
}

static void step_memory(RecurrentCell *cell, const Tensor *x) {
    const Tensor *sums = whole_gates(cell, x, cell->hidden, 0, 4);
    const Tensor *input = memory_gate(cell, sums, 0);
    const Tensor *forget = call_integer(cell->call, "input_forget", 0) ? one_minus(cell, input)
                                                                       : memory_gate(cell, sums, 2);
    const Tensor *candidate = open_gate(cell, 1, ACTIVATION_TANH, gates_of(cell, sums, 1, 3, 1));
    cell->cell = plus(cell, times(cell, forget, cell->cell), times(cell, input, candidate));
    cell->hidden =
        times(cell, memory_gate(cell, sums, 1), activate(cell, 2, ACTIVATION_TANH, cell->cell));
}

typedef struct {
    const OnnxCall *call;
    CellKind kind;
    bool batch_first;
    size_t steps, batch, features, size, directions;
} RecurrentNode;

// Swaps the first two of three axes if the node has its batch first.
static const Tensor *swapped(const RecurrentNode *run, const Tensor *x) {
    return x && run->batch_first && x->shape.rank == 3
               ? tensor_transpose(run->call->tracer, x, (size_t[]){1, 0, 2})
               : x;
}

// One direction's part of an input, with this shape; zeros if the input is left out.
static const Tensor *part_of(const RecurrentNode *run, size_t input, size_t direction,
                             TensorShape shape) {
    OnnxReader *tracer = run->call->tracer;
    const Tensor *whole = call_input(run->call, input);
    if (!whole)
        return tensor_new(tracer, shape, run->call->inputs[INPUT]->type, true);
    whole = input == FIRST_HIDDEN || input == FIRST_CELL ? swapped(run, whole) : whole;
    if (!whole || whole->shape.rank != shape.rank + 1 || whole->shape.dims[0] != run->directions ||
        memcmp(whole->shape.dims + 1, shape.dims, shape.rank * sizeof *shape.dims) != 0)
        return tracer_fail(
            tracer, ERROR_INPUT,
            "its input number %zu should have the shape %s in each of %zu directions", input + 1,
            shape_show(tracer, &shape), run->directions);
    return tensor_reshape(tracer, tensor_part(tracer, whole, 0, direction, 1), shape);
}

static RecurrentCell cell_of(const RecurrentNode *run, size_t direction) {
    OnnxReader *tracer = run->call->tracer;
    size_t rows = run->kind.gates * run->size;
    const Tensor *biases = part_of(run, BIASES, direction, (TensorShape){1, {2 * rows}});
    TensorShape state = {2, {run->batch, run->size}};
    return (RecurrentCell){
        run->call,
        run->size,
        direction * run->kind.functions,
        part_of(run, WEIGHTS, direction, (TensorShape){2, {rows, run->features}}),
        part_of(run, RECURRENCE, direction, (TensorShape){2, {rows, run->size}}),
        tensor_part(tracer, biases, 0, 0, rows),
        tensor_part(tracer, biases, 0, rows, rows),
        part_of(run, PEEPHOLES, direction, (TensorShape){1, {3 * run->size}}),
        part_of(run, FIRST_HIDDEN, direction, state),
        part_of(run, FIRST_CELL, direction, state)};
}

// Matrices of the batch by the state, one after the other, in this shape.
static const Tensor *joined(const RecurrentNode *run, const Tensor *const *states, size_t count,
                            TensorShape shape) {
    OnnxReader *tracer = run->call->tracer;
    return tensor_reshape(tracer, tensor_concatenate(tracer, states, count, run->batch_first),
                          shape);
}

static const Tensor *unroll(const RecurrentNode *run, bool reversed) {
    const OnnxCall *call = run->call;
    OnnxReader *tracer = call->tracer;
    const Tensor *x = swapped(run, call->inputs[INPUT]), *last[2][2] = {0};
    size_t count = run->steps * run->directions;
    g_autofree const Tensor **states = g_new0(const Tensor *, count);
    for (size_t direction = 0; direction < run->directions; direction++) {
        RecurrentCell cell = cell_of(run, direction);
        for (size_t step = 0; step < run->steps && !tracer->error; step++) {
            size_t t = reversed || direction ? run->steps - 1 - step : step;
            run->kind.step(&cell, tensor_reshape(tracer, tensor_part(tracer, x, 0, t, 1),
                                                 (TensorShape){2, {run->batch, run->features}}));
            states[t * run->directions + direction] = cell.hidden;
        }
        last[0][direction] = cell.hidden;
        last[1][direction] = cell.cell;
    }
    TensorShape end = {3, {run->directions, run->batch, run->size}};
    TensorShape all = {4, {run->steps, run->directions, run->batch, run->size}};
    if (run->batch_first) {
        end = (TensorShape){3, {run->batch, run->directions, run->size}};
        all = (TensorShape){4, {run->batch, run->steps, run->directions, run->size}};
    }
    for (size_t i = 0; i < run->kind.states && i + 1 < call->node->n_output; i++)
        call->outputs[i + 1] = joined(run, last[i], run->directions, end);
    return joined(run, states, count, all);
}

static bool check_lengths(const RecurrentNode *run) {
    const Tensor *lengths = call_input(run->call, LENGTHS);
    bool full = !lengths || (lengths->numbers && lengths->shape.rank == 1);
    for (size_t i = 0; lengths && full && i < lengths->count; i++)
        full = lengths->numbers[i] == (double)run->steps;
    return full || tracer_fail(run->call->tracer, ERROR_INPUT,
                               "every sequence must have the full length of %zu", run->steps);
}

static const Tensor *recur(const OnnxCall *call, CellKind kind) {
    const TensorShape *x = &call->inputs[INPUT]->shape,
                      *recurrence = &call->inputs[RECURRENCE]->shape;
    const char *direction = call_text(call, "direction", "forward");
    if (!g_strv_contains((const char *[]){"forward", "reverse", "bidirectional", NULL}, direction))
        return call_refuse_text(call, "direction");
    if (x->rank != 3 || recurrence->rank != 3 || !call->inputs[INPUT]->count)
        return tracer_fail(call->tracer, ERROR_INPUT, "its input and its weights need three axes");
    bool batch_first = call_integer(call, "layout", 0);
    RecurrentNode run = {call,
                         kind,
                         batch_first,
                         x->dims[batch_first],
                         x->dims[!batch_first],
                         x->dims[2],
                         recurrence->dims[2],
                         g_str_equal(direction, "bidirectional") ? 2 : 1};
    uint8_t batch = LANE_AXIS(!batch_first);
    call_lane(call, (Lane){{[INPUT] = batch,
                            [LENGTHS] = LANE_AXIS(0),
                            [FIRST_HIDDEN] = batch,
                            [FIRST_CELL] = batch},
                           {LANE_AXIS(batch_first ? 0 : 2), batch, batch},
                           .rigid = true});
    return check_lengths(&run) ? unroll(&run, g_str_equal(direction, "reverse")) : NULL;
}

const Tensor *onnx_rnn(const OnnxCall *call) {
    return recur(call, (CellKind){1, 1, 1, step_plain});
}

const Tensor *onnx_gru(const OnnxCall *call) {
    return recur(call, (CellKind){3, 2, 1, step_gated});
}

const Tensor *onnx_lstm(const OnnxCall *call) {
    return recur(call, (CellKind){4, 3, 2, step_memory});
}
