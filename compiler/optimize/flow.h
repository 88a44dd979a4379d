// The optimizer's working form of one function: a graph of real values in exact arithmetic.
//
// Affine maps are not nodes. A value is a form, a weighted sum of nodes plus a bias, so scalings
// and shifts fold away as they come. A sum becomes a node only when it is sealed, for something
// nonlinear to read or for several readers to share. Nodes are hash-consed, sums up to a factor,
// so equal neurons are one.
#pragma once

#include "graph/activation.h"
#include "ir/ir.h"
#include "numeric/linear_form.h"
#include "optimize/curves/table.h"

typedef struct FlowNode FlowNode;

// A normal form over nodes, by id.
typedef LinearForm Form;

typedef enum {
    FLOW_INPUT,
    FLOW_SUM,         // its one operand, of several terms and no bias
    FLOW_HELD,        // its operand, computed as it stands: nothing folds through it
    FLOW_CURVE,       // `curve` of one bare node, its root
    FLOW_RECTIFIER,   // max(v, leak * v), with -1 <= leak < 1
    FLOW_INSTRUCTION, // the first result of `instruction`
    FLOW_RESULT,      // result number `index` of the node that it reads
} FlowNodeKind;

struct FlowNode {
    FlowNodeKind kind;
    uint32_t id; // its place in the flow
    guint hash;
    uint32_t operand_count;
    const Form *operands; // of at most one term each, but for a sum's
    union {
        const KeptCurve *curve;
        const fmpq *leak;
        const IrInstruction *instruction; // its own operands and results are unset
        uint32_t index;
    };
    Interval bounds;      // of its value, over all inputs
    FlowNode *root;       // the first node that it reads
    uint32_t uses, place; // set by flow_finish: its live readers, and its index in `live`
    uint32_t mark, tally; // scratch; `tally` is valid while `mark` is the flow's
};

typedef struct {
    Arena *arena;
    CurveTable *curves;
    GPtrArray *nodes;
    GHashTable *known;
    size_t term_count; // of all the forms made
    uint32_t mark;
    LinearSum pending; // the sum being gathered
    size_t input_count;
    const Form *inputs;

    // Set by flow_finish.
    size_t output_count, live_count;
    const Form *outputs;
    FlowNode **live; // the inputs, then what the outputs depend on, oldest first
} Flow;

Flow *flow_new(CurveTable *curves, size_t input_count);
void flow_free(Flow *flow);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Flow, flow_free)
void flow_finish(Flow *flow, const Form *outputs, size_t count);
// Of a finished flow.
void flow_print(const Flow *flow, GString *out);

static inline Form form_of_node(const FlowNode *node) {
    return linear_form_unit(&node->id);
}

static inline FlowNode *form_node(const Flow *flow, Form form, uint32_t term) {
    return g_ptr_array_index(flow->nodes, form.indices[term]);
}

static inline FlowNode *node_root(const FlowNode *node) {
    return node->root;
}

// Forms. A sum is gathered by any number of flow_add calls, with no other call between them.
Form flow_constant(Flow *flow, const fmpq *value);
void flow_add(Flow *flow, const fmpq *weight, Form form);
Form flow_take_sum(Flow *flow);
Form flow_affine(Flow *flow, const fmpq *weight, Form form, const fmpq *bias);
// a + weight * b
Form flow_combine(Flow *flow, Form a, const fmpq *weight, Form b);
// y = map(x), folded into the forms of x where that takes fewer terms than sealing them.
void flow_apply(Flow *flow, const Affine *map, const Form *x, Form *y);

// Nodes. Each is given back as a form.
Form flow_seal(Flow *flow, Form form);
Form flow_hold(Flow *flow, Form form);
// curve(argument), as one curve of the argument's own root where they compose.
Form flow_curve(Flow *flow, Curve curve, Form argument);
Form flow_curve_of_root(Flow *flow, Curve curve, FlowNode *root);
Form flow_relu(Flow *flow, Form argument);
Form flow_rectifier(Flow *flow, const fmpq *leak, Form argument);
// The instruction's constants are not copied.
void flow_instruction(Flow *flow, IrInstruction instruction, const Form *operands, Form *results);
// `function` of each value; or if that is NULL, their softmax.
void flow_activation(Flow *flow, const IrFunction *function, const Form *x, Form *y, size_t count);
// Another result of the instruction whose first result is `first`.
Form flow_result(const Flow *flow, Form first, uint32_t index);
