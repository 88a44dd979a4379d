// Formulas on the elements of tensors. A tensor that is a formula of another, element by element,
// remembers both. So x * sigmoid(x), and any other spelling of an activation, is found to be one
// formula of the latest tensor that all its parts come from.
#pragma once

#include "formats/onnx/operators.h"

// These need a `tracer` in scope. Input i of a formula is element-wise operand i.
#define FORMULA_INPUT(index) expression_input(tracer->formulas, index)
#define FORMULA_NUMBER(value) elementwise_number(tracer, value)
#define FORMULA(OP, ...) elementwise_node(tracer, SCALAR_##OP, (const Expression *[3]){__VA_ARGS__})

// A value that is not finite sets the tracer's error.
const Expression *elementwise_number(OnnxReader *tracer, double value);
const Expression *elementwise_node(OnnxReader *tracer, ScalarOp operation,
                                   const Expression *const operands[3]);
// In doubles.
double elementwise_value(ScalarOp operation, double a, double b);

// A formula of one value as an activation with this name; on constants it is folded.
const Tensor *tensor_apply(OnnxReader *tracer, const char *name, const Expression *formula,
                           const Tensor *x);

typedef struct {
    const Expression *formula;
    size_t count;
    const Tensor *tensors[3];
} Elementwise;

// The result as one activation, if every operand is one number or a formula of the same tensor.
// Otherwise NULL, with no error.
const Tensor *elementwise_fuse(OnnxReader *tracer, Elementwise step);
// `y`, which was computed as `step` says, remembering that where it can.
const Tensor *elementwise_note(OnnxReader *tracer, const Tensor *y, Elementwise step);
