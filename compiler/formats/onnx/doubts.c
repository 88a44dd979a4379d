// Tensors that are not quite real numbers. Their values may be unknown to nnc, undefined at some
// points, or masked by minus infinity. Each is an error only where it would change an output.
#include <math.h>

#include "formats/onnx/operators.h"

// To a softmax, this is as low as minus infinity, and no sum with it overflows.
#define MASK_VALUE (-0x1p100)

static const Tensor *with_finite_mask(OnnxReader *tracer, const Tensor *x) {
    bool masks = false;
    for (size_t i = 0; x->numbers && i < x->count; i++)
        masks |= x->numbers[i] == -INFINITY;
    Tensor *mask = masks ? tensor_new(tracer, x->shape, x->type, true) : NULL;
    if (!mask)
        return x;
    mask->masked = true;
    for (size_t i = 0; i < x->count; i++)
        mask->numbers[i] = x->numbers[i] == -INFINITY ? MASK_VALUE : x->numbers[i];
    return mask;
}

static bool applies_masks(const OnnxCall *call) {
    return call->row->run == onnx_where || g_str_equal(call->row->name, "Add");
}

void doubts_replace_masks(OnnxCall *call) {
    bool computed = false;
    for (size_t i = 0; applies_masks(call) && i < call->input_count; i++)
        computed |= call->inputs[i]->forms != NULL;
    if (!computed)
        return;
    const Tensor **inputs = ARENA_NEW(call->tracer->arena, const Tensor *, call->input_count);
    for (size_t i = 0; i < call->input_count; i++)
        inputs[i] = with_finite_mask(call->tracer, call->inputs[i]);
    call->inputs = inputs;
}

static bool removes_masks(const OnnxCall *call) {
    return call->row->run == onnx_softmax || call->row->run == onnx_hardmax ||
           g_str_equal(call->row->name, "ArgMax");
}

static bool may_be_undefined(const OnnxCall *call) {
    static const char *const PARTIAL[] = {"Reciprocal", "Sqrt",  "Log",   "Pow",          "Asin",
                                          "Acos",       "Acosh", "Atanh", "ReduceLogSum", NULL};
    return g_strv_contains(PARTIAL, call->row->name) ||
           (g_str_equal(call->row->name, "Div") && call->inputs[1]->forms);
}

// Exporters spell atan2 with a quotient, and then test it for NaN.
static void note_quotient(const OnnxCall *call, Tensor *y) {
    const char *name = call->row->name;
    const Tensor *const *x = call->inputs, *const *pair = NULL;
    if (g_str_equal(name, "Div"))
        pair = x[0]->partial || x[1]->partial ? NULL : x;
    else if (g_str_equal(name, "Where"))
        pair = x[1]->quotient[0] == x[2]->quotient[0] && x[1]->quotient[1] == x[2]->quotient[1]
                   ? x[1]->quotient
                   : NULL;
    else if (g_str_equal(name, "Atan") ||
             ((g_str_equal(name, "Add") || g_str_equal(name, "Sub")) && x[1]->numbers))
        pair = x[0]->quotient;
    y->quotient[0] = pair ? pair[0] : NULL;
    y->quotient[1] = pair ? pair[1] : NULL;
}

bool doubts_pass_on(const OnnxCall *call) {
    const char *why = call->outputs[0] ? call->outputs[0]->unknown : NULL;
    bool partial = may_be_undefined(call), masked = false;
    size_t read = call->row->reach == REACH_SHAPE   ? 0
                  : call->row->reach == REACH_FIRST ? 1
                                                    : call->input_count;
    for (size_t i = read; i-- > 0;) {
        if (!call->inputs[i])
            continue;
        partial |= call->inputs[i]->partial;
        masked |= call->inputs[i]->masked;
        call->tracer->reports_missing |=
            call->inputs[i]->nan_of && (i || call->row->run != onnx_where);
        why = call->inputs[i]->unknown ? call->inputs[i]->unknown : why;
    }
    if (masked && !why && !applies_masks(call) && !removes_masks(call) &&
        call->row->typing != TYPING_MOVES)
        why = arena_printf(call->tracer->arena, "%s: " ONNX_MASK_RULE,
                           operator_show_node(call->tracer, call->node));
    for (size_t i = 0; (why || partial || masked) && i < call->node->n_output; i++) {
        if (!call->outputs[i])
            continue;
        Tensor *y = arena_copy(call->tracer->arena, call->outputs[i], 1, sizeof *y);
        y->unknown = why;
        y->partial = partial && y->forms;
        note_quotient(call, y);
        y->masked = masked && !removes_masks(call);
        call->outputs[i] = y;
    }
    return why;
}
