// The types of a node's operands. Layers compute with real numbers, so a node on integers is read
// only where the range of its operands shows that nothing wraps around or is cut off.
#include <math.h>

#include "formats/onnx/operators.h"

#define EXACT_INTEGERS 0x1p53
#define EXACT_IN_FLOATS 0x1p24

static const char *type_name(OnnxReader *tracer, int type) {
    const ProtobufCEnumValue *value =
        protobuf_c_enum_descriptor_get_value(&onnx__tensor_proto__data_type__descriptor, type);
    g_autofree char *name = g_ascii_strdown(value ? value->name : "unknown", -1);
    return arena_printf(tracer->arena, "%s", name);
}

bool types_check_operands(OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const OperatorRow *row = call->row;
    if (row->typing == TYPING_TO_FLOAT) {
        Tensor *x = arena_copy(tracer->arena, call->inputs[0], 1, sizeof(Tensor));
        x->type = ONNX_TYPE(FLOAT);
        call->inputs = arena_copy(tracer->arena, &x, 1, sizeof(Tensor *));
        return true;
    }
    bool alike = row->reach == REACH_EACH || row->reach == REACH_PRODUCT ||
                 row->reach == REACH_CONCAT || row->run == onnx_matmul || row->run == onnx_einsum ||
                 row->run == onnx_conv || row->run == onnx_conv_transpose;
    if (row->run == onnx_arithmetic && row->variant == SCALAR_POWER)
        alike = false;
    size_t first = row->run == onnx_where;
    for (size_t i = first + 1; alike && i < call->input_count; i++)
        if (call->inputs[i] && call->inputs[i]->type != call->inputs[first]->type)
            return tracer_fail(tracer, ERROR_INPUT,
                               "the model is not valid: it mixes the types %s and %s",
                               type_name(tracer, call->inputs[first]->type),
                               type_name(tracer, call->inputs[i]->type));
    return true;
}

static IntegerRange widened(IntegerRange range, double value) {
    return isnan(value) ? (IntegerRange){-INFINITY, INFINITY}
                        : (IntegerRange){fmin(range.low, value), fmax(range.high, value)};
}

IntegerRange tensor_range(const Tensor *tensor) {
    IntegerRange range = {0, 0};
    for (size_t i = 0; tensor->numbers && i < tensor->count; i++)
        range = widened(i ? range : (IntegerRange){INFINITY, -INFINITY}, tensor->numbers[i]);
    if (tensor->numbers)
        return range;
    return type_is_integer(tensor->type) || tensor->whole ? tensor->range
                                                          : (IntegerRange){-INFINITY, INFINITY};
}

// Of an operator that picks its results among its operands, or 0.
static IntegerRange range_of_choice(const OnnxCall *call) {
    IntegerRange range = {0, 0};
    for (size_t i = 0; i < (call->row->typing == TYPING_MOVES ? 1 : call->input_count); i++) {
        IntegerRange own = call->inputs[i] ? tensor_range(call->inputs[i]) : range;
        range = widened(widened(range, own.low), own.high);
    }
    return range;
}

static IntegerRange range_of_arithmetic(const OnnxCall *call) {
    IntegerRange unknown = {-INFINITY, INFINITY}, a = tensor_range(call->inputs[0]);
    if (call->row->run == onnx_negate)
        return (IntegerRange){-a.high, -a.low};
    if (call->row->run == onnx_abs)
        return (IntegerRange){0, fmax(-a.low, a.high)};
    if (call->row->run == onnx_reduce && call->variant == SCALAR_ADD && call->outputs[0]->count) {
        double terms = (double)call->inputs[0]->count / (double)call->outputs[0]->count;
        return (IntegerRange){terms * a.low, terms * a.high};
    }
    if (call->row->run != onnx_arithmetic || call->input_count != 2)
        return unknown;
    IntegerRange b = tensor_range(call->inputs[1]);
    if (call->variant == SCALAR_ADD)
        return (IntegerRange){a.low + b.low, a.high + b.high};
    if (call->variant == SCALAR_SUBTRACT)
        return (IntegerRange){a.low - b.high, a.high - b.low};
    IntegerRange product = widened((IntegerRange){a.low * b.low, a.low * b.low}, a.low * b.high);
    product = widened(widened(product, a.high * b.low), a.high * b.high);
    return call->variant == SCALAR_MULTIPLY ? product : unknown;
}

static bool is_within(IntegerRange range, IntegerRange bounds) {
    return range.low >= bounds.low && range.high <= bounds.high;
}

// Integers are held as doubles, so arithmetic on the longest would round.
static bool is_exact(const OnnxCall *call, IntegerRange result) {
    // Exporters keep an input alive by adding 0 times it.
    if (call->variant == SCALAR_MULTIPLY && result.low == 0 && result.high == 0)
        return true;
    const IntegerRange exact = {1 - EXACT_INTEGERS, EXACT_INTEGERS - 1};
    for (size_t i = 0; i < call->input_count; i++)
        if (call->inputs[i] && !is_within(tensor_range(call->inputs[i]), exact))
            return false;
    return is_within(result, exact);
}

static bool check_integers(OnnxCall *call, size_t output) {
    const Tensor *y = call->outputs[output];
    if (y->type == ONNX_TYPE(BOOL) && call->row->run == onnx_cast)
        return true;
    bool computes = call->row->typing == TYPING_COMPUTES;
    bool truncates = call->row->run == onnx_cast && y->parent == call->inputs[0];
    IntegerRange range = y->numbers || truncates || call->row->typing == TYPING_RANGES ||
                                 call->row->typing == TYPING_TO_FLOAT
                             ? tensor_range(y)
                         : computes ? range_of_arithmetic(call)
                                    : range_of_choice(call);
    if (!is_within(range, type_range(y->type)) || (computes && !is_exact(call, range)))
        return tracer_fail(call->tracer, ERROR_INPUT,
                           "its result, of type %s, may wrap around or be cut off, which no layer "
                           "can express",
                           type_name(call->tracer, y->type));
    Tensor *ranged = arena_copy(call->tracer->arena, y, 1, sizeof *y);
    ranged->range = range;
    call->outputs[output] = ranged;
    return true;
}

// Labels are cast to floats and back.
static void note_whole_floats(OnnxCall *call) {
    const Tensor *y = call->outputs[0];
    if (!y || !y->forms || type_is_integer(y->type) || y->narrowed ||
        call->row->typing != TYPING_MOVES || call->row->run == onnx_resize)
        return;
    const Tensor *x = call->inputs[0];
    if (x->numbers || y->unknown ||
        !is_within(tensor_range(x), (IntegerRange){-EXACT_IN_FLOATS, EXACT_IN_FLOATS}))
        return;
    Tensor *whole = arena_copy(call->tracer->arena, y, 1, sizeof *y);
    whole->whole = true;
    whole->range = range_of_choice(call);
    call->outputs[0] = whole;
}

bool types_check_results(OnnxCall *call) {
    note_whole_floats(call);
    for (size_t i = 0; i < call->node->n_output; i++)
        if (call->outputs[i] && type_is_integer(call->outputs[i]->type) && !check_integers(call, i))
            return false;
    return true;
}
