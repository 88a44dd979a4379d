// Each operation becomes its instruction, and a sum is held, which keeps it from being folded into
// its readers, unless folding rounds no worse. It does round worse where the sum is nearly exact:
// x - 1000 loses nothing near 1000, but w * x - w * 1000 loses the digits that the two share.
#include "optimize/written.h"

#include "graph/operation.h"
#include "optimize/limits.h"
#include "optimize/merge.h"

// Numbers within 2^±these have products that are normal numbers of f32.
enum { INNER_EXPONENT = 40, OUTER_EXPONENT = 80 };
// Kinks are close together within 2^-this of their distance from 0.
enum { CLOSE_BITS = 3 };

static bool is_moderate(const fmpq *value, slong exponent) {
    return labs((slong)fmpz_bits(fmpq_numref(value)) - (slong)fmpz_bits(fmpq_denref(value))) <=
           exponent;
}

static bool is_multiple(Form form) {
    return form.count == 1 && fmpq_is_zero(form.bias);
}

static bool has_rounded_products(Form form) {
    for (uint32_t i = 0; i < form.count; i++)
        if (rational_digits(form.weights + i) <= 1)
            return false;
    return true;
}

// Such a value has lost its last digits already.
static bool is_trained_neuron(const FlowNode *node) {
    return node->kind == FLOW_RECTIFIER && node->operands->count &&
           node_root(node)->kind == FLOW_SUM && has_rounded_products(node_root(node)->operands[0]);
}

static bool is_foldable(const Flow *flow, Form form) {
    bool moderate = is_moderate(form.bias, INNER_EXPONENT);
    for (uint32_t i = 0; moderate && i < form.count; i++)
        moderate = is_moderate(form.weights + i, INNER_EXPONENT);
    return moderate && (is_multiple(form) || has_rounded_products(form) ||
                        (form.count == 1 && is_trained_neuron(form_node(flow, form, 0))));
}

static bool is_copy(LinearForm form) {
    return is_multiple(form) && fmpq_is_one(form.weights);
}

static Form computed(Flow *flow, Form form) {
    return is_copy(form) ? form : flow_hold(flow, form);
}

// A value that is both passed on and read is computed once, so that its roundings can cancel.
static void apply_map(Flow *flow, const Affine *map, const Form *x, Form *y) {
    typedef struct {
        uint32_t readers;
        bool copied, extreme;
    } Use;
    g_autofree Use *uses = g_new0(Use, map->columns);
    for (size_t row = 0; row < map->rows; row++) {
        for (size_t k = map->row_start[row]; k < map->row_start[row + 1]; k++) {
            Use *use = uses + map->column[k];
            use->readers++;
            use->copied |= is_copy(affine_row(map, row));
            use->extreme |= !is_moderate(map->weight + k, OUTER_EXPONENT);
        }
    }
    g_autofree Form *inputs = g_new(Form, map->columns);
    for (size_t i = 0; i < map->columns; i++) {
        bool folds =
            uses[i].copied ? uses[i].readers == 1 : !uses[i].extreme && is_foldable(flow, x[i]);
        inputs[i] = folds ? x[i] : computed(flow, x[i]);
    }
    flow_apply(flow, map, inputs, y);
}

static Form leaky(Flow *flow, const fmpq *slope, Form x) {
    if (fmpq_is_one(slope))
        return x;
    if (x.count == 0)
        return flow_affine(flow, fmpq_sgn(x.bias) < 0 ? slope : EXACT_ONE, x, EXACT_ZERO);
    if (fmpq_cmp(exact_abs(flow->arena, slope), EXACT_ONE) <= 0)
        return flow_rectifier(flow, slope, x);
    Form operands[2] = {flow_hold(flow, x)}, result;
    operands[1] = flow_affine(flow, slope, operands[0], EXACT_ZERO);
    IrOp op = fmpq_sgn(slope) > 0 ? IR_MIN : IR_MAX;
    flow_instruction(flow, (IrInstruction){.op = op, .operand_count = 2}, operands, &result);
    return result;
}

// `formula` is the function of its operation_formula.
static Form apply_operation(Flow *flow, const Operation *operation, const IrFunction *formula,
                            const Form *x) {
    Form result;
    if (operation->kind == OPERATION_LEAKY)
        return leaky(flow, operation->slope, *x);
    if (operation->kind == OPERATION_CLAMP) {
        if (!operation->high && fmpq_is_zero(operation->low))
            return leaky(flow, EXACT_ZERO, *x);
        IrInstruction clamp = {
            .op = IR_CLAMP, .operand_count = 1, .clamp = {operation->low, operation->high}};
        flow_instruction(flow, clamp, x, &result);
        return result;
    }
    Form operands[] = {flow_hold(flow, x[0]), flow_hold(flow, x[1])};
    if (formula) {
        IrInstruction map = {.op = IR_MAP, .operand_count = 2, .call = {formula, 1}};
        flow_instruction(flow, map, operands, &result);
        return result;
    }
    IrOp op = operation->kind == OPERATION_MAX ? IR_MAX : IR_MIN;
    flow_instruction(flow, (IrInstruction){.op = op, .operand_count = 2}, operands, &result);
    return result;
}

static bool is_relu(const Graph *graph) {
    return graph->kind == GRAPH_ACTIVATION && graph->activation == ACTIVATION_RELU;
}

// Holds the inputs of a rewritten chain. One whose neurons all have their kinks close together,
// far from 0, is held as its distance from there, which those neurons computed without loss.
static void centre_inputs(Flow *flow, const Affine *map, Form *x) {
    g_autoptr(Arena) scratch = arena_new();
    const fmpq **centres = ARENA_NEW(scratch, const fmpq *, map->columns);
    for (size_t row = 0; row < map->rows; row++) {
        size_t start = map->row_start[row], end = map->row_start[row + 1];
        const fmpq *kink =
            end == start + 1
                ? exact_neg(scratch, exact_div(scratch, map->bias + row, map->weight + start))
                : EXACT_ZERO;
        for (size_t k = start; k < end; k++) {
            const fmpq **centre = centres + map->column[k];
            *centre = *centre ? *centre : kink;
            const fmpq *gap = exact_shift(scratch, exact_sub(scratch, kink, *centre), CLOSE_BITS);
            if (fmpq_cmp(exact_abs(scratch, gap), exact_abs(scratch, *centre)) > 0)
                *centre = EXACT_ZERO;
        }
    }
    for (size_t i = 0; i < map->columns; i++) {
        const fmpq *centre = centres[i] ? centres[i] : EXACT_ZERO;
        Form distance =
            flow_affine(flow, EXACT_ONE, computed(flow, x[i]), exact_neg(scratch, centre));
        x[i] = flow_affine(flow, EXACT_ONE, computed(flow, distance), centre);
    }
}

void written_trace_chain(Flow *flow, WrittenChain chain, bool rewrite, const Form *x, Form *y) {
    g_autofree Form *values = g_memdup2(x, chain.parts[0]->inputs * sizeof(Form));
    if (rewrite)
        centre_inputs(flow, chain.parts[0]->affine, values);
    for (size_t i = 0; i < chain.count; i++) {
        const Graph *part = chain.parts[i];
        Form *next = g_new(Form, part->outputs);
        // Past the limit on series, the caller gives up; until then, no more time is spent on them.
        rewrite &= curve_table_most_waves(flow->curves) <= OPTIMIZE_MAX_SERIES_TERMS;
        if (is_relu(part)) {
            for (size_t k = 0; k < part->outputs; k++)
                next[k] = rewrite ? flow_relu(flow, values[k]) : leaky(flow, EXACT_ZERO, values[k]);
        } else if (rewrite) {
            flow_apply(flow, part->affine, values, next);
            merge_neurons(flow, next, part->outputs);
        } else {
            apply_map(flow, part->affine, values, next);
        }
        g_free(values);
        values = next;
    }
    memcpy(y, values, chain.parts[chain.count - 1]->outputs * sizeof(Form));
}

typedef struct {
    FloatType type;
    GHashTable *activations;
} WrittenModel;

static void trace_part(Flow *flow, const Graph *graph, WrittenModel model, const Form *x, Form *y);

// How many of the parts alternate between affine maps and ReLUs.
static size_t plain_length(const Graph *const *parts, size_t count) {
    size_t length = 0;
    while (length < count &&
           (length % 2 ? is_relu(parts[length]) : parts[length]->kind == GRAPH_AFFINE))
        length++;
    return length;
}

static void trace_sequence(Flow *flow, const Graph *graph, WrittenModel model, const Form *x,
                           Form *y) {
    g_autofree Form *values = g_memdup2(x, graph->inputs * sizeof(Form));
    for (size_t start = 0, count = 0; start < graph->part_count; start += count) {
        WrittenChain chain = {graph->parts + start,
                              plain_length(graph->parts + start, graph->part_count - start)};
        count = MAX(chain.count, 1);
        Form *next = g_new(Form, chain.parts[count - 1]->outputs);
        if (chain.count > 1)
            written_trace_chain(flow, chain, written_may_rewrite(chain, model.type), values, next);
        else
            trace_part(flow, chain.parts[0], model, values, next);
        g_free(values);
        values = next;
    }
    memcpy(y, values, graph->outputs * sizeof(Form));
}

static void trace_part(Flow *flow, const Graph *graph, WrittenModel model, const Form *x, Form *y) {
    if (graph->kind == GRAPH_AFFINE || is_relu(graph)) {
        written_trace_chain(flow, (WrittenChain){&graph, 1}, false, x, y);
    } else if (graph->kind == GRAPH_ACTIVATION) {
        flow_activation(flow, g_hash_table_lookup(model.activations, graph->activation), x, y,
                        graph->inputs);
    } else if (graph->kind == GRAPH_COMPOSE) {
        trace_sequence(flow, graph, model, x, y);
    } else if (graph->kind == GRAPH_LABEL && graph->label->operations) {
        const IrFunction *formula =
            g_hash_table_lookup(model.activations, operation_formula(graph->label->operations));
        for (size_t i = 0; i < graph->outputs; i++) {
            y[i] = apply_operation(flow, graph->label->operations + i, formula, x);
            x += operation_arity(graph->label->operations + i);
        }
    } else {
        g_assert(graph->kind == GRAPH_PARALLEL || graph->kind == GRAPH_LABEL);
        for (size_t i = 0; i < graph->part_count; i++) {
            trace_part(flow, graph->parts[i], model, x, y);
            x += graph->parts[i]->inputs;
            y += graph->parts[i]->outputs;
        }
    }
}

void written_trace(Flow *flow, const Graph *model, GHashTable *activations, const Form *x,
                   Form *y) {
    FloatType type = model->label->typed ? model->label->stored_type : FLOAT_F64;
    trace_part(flow, model, (WrittenModel){type, activations}, x, y);
    for (size_t i = 0; i < model->outputs; i++)
        y[i] = is_foldable(flow, y[i]) ? y[i] : computed(flow, y[i]);
}
