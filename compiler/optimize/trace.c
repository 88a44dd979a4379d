// A part that recurs is traced once, on inputs of its own, to a summary. Each use then inlines the
// summary or calls it, as optimize/inlining.h decides.
#include "optimize/trace.h"

#include "graph/operation.h"
#include "ir/formula.h"
#include "optimize/inlining.h"
#include "optimize/limits.h"
#include "optimize/merge.h"
#include "optimize/replay.h"
#include "optimize/written.h"
#include "support/error.h"

typedef struct {
    InlineFacts facts;
    size_t places_left;
    Flow *summary;
    const IrFunction *function;
    const Form *constant_use; // the last one's arguments, then its results; kept with the summary
} TracedPart;

typedef struct {
    CurveTable *curves;
    GHashTable *parts; // by graph
    InlinePolicy policy;
    GHashTable *activations; // the IrFunction of each that is neither ReLU nor softmax
    IrBuilder *builder;
    FlowLowering *lower;
    void *data;
    GError **error;
} GraphTracer;

static bool trace(GraphTracer *tracer, Flow *flow, const Graph *graph, const Form *x, Form *y);

static bool is_leaf(const Graph *graph) {
    return graph->kind == GRAPH_AFFINE || graph->kind == GRAPH_ACTIVATION;
}

static void free_part(void *part) {
    flow_free(((TracedPart *)part)->summary);
    g_free(part);
}

// Most parts have one place, and there may be millions. They have a record only while in use.
static TracedPart *part_of(const GraphTracer *tracer, const Graph *graph) {
    TracedPart *part = g_hash_table_lookup(tracer->parts, graph);
    if (!part) {
        part = g_new(TracedPart, 1);
        *part = (TracedPart){{graph->inputs, graph->outputs, .places = 1, .shape = graph->shape},
                             .places_left = 1};
        g_hash_table_insert(tracer->parts, (void *)graph, part);
    }
    return part;
}

static bool compile_activation(GraphTracer *tracer, const Activation *activation) {
    if (activation == ACTIVATION_RELU || !activation->formula ||
        g_hash_table_contains(tracer->activations, activation))
        return true;
    const IrFunction *function =
        ir_formula_function(tracer->builder, activation->formula, tracer->error);
    g_hash_table_insert(tracer->activations, (void *)activation, (void *)function);
    return function;
}

static bool survey(GraphTracer *tracer, GHashTable *seen, const Graph *graph) {
    if (MAX(graph->inputs, graph->outputs) > OPTIMIZE_MAX_WIDTH)
        return FAIL(tracer->error, ERROR_LIMIT,
                    "a part of the network has %zu inputs or outputs; nnc compiles up to %d",
                    MAX(graph->inputs, graph->outputs), OPTIMIZE_MAX_WIDTH);
    if (is_leaf(graph))
        return graph->kind == GRAPH_AFFINE || compile_activation(tracer, graph->activation);
    const Operation *written = graph->kind == GRAPH_LABEL ? graph->label->operations : NULL;
    if (written && operation_formula(written) &&
        !compile_activation(tracer, operation_formula(written)))
        return false;
    if (!g_hash_table_add(seen, (void *)graph)) {
        TracedPart *part = part_of(tracer, graph);
        part->places_left = ++part->facts.places;
        return true;
    }
    for (size_t i = 0; i < graph->part_count; i++)
        if (!survey(tracer, seen, graph->parts[i]))
            return false;
    return true;
}

static Flow *trace_alone(GraphTracer *tracer, const Graph *graph) {
    g_autoptr(Flow) flow = flow_new(tracer->curves, graph->inputs);
    g_autofree Form *outputs = g_new(Form, graph->outputs);
    if (!trace(tracer, flow, graph, flow->inputs, outputs))
        return NULL;
    flow_finish(flow, outputs, graph->outputs);
    return g_steal_pointer(&flow);
}

static TracedPart *summarize(GraphTracer *tracer, const Graph *graph) {
    TracedPart *part = part_of(tracer, graph);
    if (part->summary)
        return part;
    part->summary = trace_alone(tracer, graph);
    if (!part->summary)
        return NULL;
    inlining_weigh(&part->facts, part->summary);
    return part;
}

static void release(GraphTracer *tracer, const Graph *graph) {
    TracedPart *part = is_leaf(graph) ? NULL : part_of(tracer, graph);
    if (part && --part->places_left == 0)
        g_hash_table_remove(tracer->parts, graph);
}

static bool all_constant(const Form *forms, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (forms[i].count)
            return false;
    return true;
}

static bool all_equal(const Form *a, const Form *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!linear_form_equal(a[i], b[i]))
            return false;
    return true;
}

static void copy_constants(Flow *flow, const Form *forms, size_t count, Form *copies) {
    for (size_t i = 0; i < count; i++)
        copies[i] = flow_constant(flow, forms[i].bias);
}

// A large part may be given the same numbers many times over, as a drift is at 0.
static void inline_on_constants(TracedPart *part, Flow *flow, const Form *x, Form *y) {
    Flow *summary = part->summary;
    if (part->constant_use && all_equal(part->constant_use, x, summary->input_count)) {
        copy_constants(flow, part->constant_use + summary->input_count, summary->output_count, y);
        return;
    }
    replay_inline(flow, summary, x, y);
    if (all_constant(y, summary->output_count)) {
        Form *kept = ARENA_NEW(summary->arena, Form, summary->input_count + summary->output_count);
        copy_constants(summary, x, summary->input_count, kept);
        copy_constants(summary, y, summary->output_count, kept + summary->input_count);
        part->constant_use = kept;
    }
}

// Inlines the part, and gives whether each result is one curve of a value older than `*horizon`.
// A horizon of 0 is set to the present. If not, the new nodes are simply left dead.
static bool collapses(const TracedPart *part, Flow *flow, const Form *x, Form *y, size_t *horizon) {
    const Flow *summary = part->summary;
    g_autofree Form *sealed = g_new(Form, summary->input_count);
    for (size_t i = 0; i < summary->input_count; i++)
        sealed[i] = flow_seal(flow, x[i]);
    *horizon = *horizon ? *horizon : flow->nodes->len;
    replay_inline(flow, summary, sealed, y);
    for (size_t i = 0; i < summary->output_count; i++) {
        for (uint32_t k = 0; k < y[i].count; k++) {
            const FlowNode *node = form_node(flow, y[i], k);
            if ((node->kind == FLOW_CURVE ? node_root(node) : node)->id >= *horizon)
                return false;
        }
        if (y[i].count > 1 && !part->facts.linear)
            return false;
    }
    return true;
}

// False if the part is to be called.
static bool inlined(TracedPart *part, InlineDecision inlining, Flow *flow, const Form *x, Form *y,
                    size_t *horizon) {
    if (inlining == INLINE_IF_IT_COLLAPSES)
        return collapses(part, flow, x, y, horizon);
    if (inlining == INLINE_ON_CONSTANTS)
        inline_on_constants(part, flow, x, y);
    else if (inlining == INLINE_ALWAYS)
        replay_inline(flow, part->summary, x, y);
    return inlining != INLINE_NEVER;
}

static void call(GraphTracer *tracer, TracedPart *part, Flow *flow, uint64_t iterations,
                 const Form *x, Form *y) {
    if (!part->function)
        part->function = tracer->lower(tracer->data, part->summary);
    IrInstruction instruction = {.op = IR_CALL,
                                 .operand_count = part->function->input_count,
                                 .call = {part->function, iterations}};
    flow_instruction(flow, instruction, x, y);
}

static bool has_room(const GraphTracer *tracer, const Flow *flow, size_t more_terms) {
    if (curve_table_most_waves(tracer->curves) > OPTIMIZE_MAX_SERIES_TERMS)
        return FAIL(
            tracer->error, ERROR_LIMIT,
            "the network sums more than %d iterated hats of one value, the most that nnc compiles",
            OPTIMIZE_MAX_SERIES_TERMS);
    if (flow->nodes->len > OPTIMIZE_MAX_NODES || flow->term_count + more_terms > OPTIMIZE_MAX_TERMS)
        return FAIL(tracer->error, ERROR_LIMIT,
                    "the network expands to more than %d values or %d weights, the most that nnc "
                    "compiles",
                    OPTIMIZE_MAX_NODES, OPTIMIZE_MAX_TERMS);
    return true;
}

// One use of a part, among `alike` of its shape.
static bool use(GraphTracer *tracer, Flow *flow, const Graph *graph, uint64_t alike, const Form *x,
                Form *y) {
    TracedPart *part = is_leaf(graph) ? NULL : part_of(tracer, graph);
    if (!part || inlining_needs_no_summary(&tracer->policy, &part->facts, alike))
        return trace(tracer, flow, graph, x, y);
    if (!summarize(tracer, graph))
        return false;
    InlineDecision inlining =
        inlining_of_use(&tracer->policy, &part->facts, alike, all_constant(x, graph->inputs));
    size_t horizon = 0;
    if (!inlined(part, inlining, flow, x, y, &horizon))
        call(tracer, part, flow, 1, x, y);
    return has_room(tracer, flow, 0);
}

static bool use_once(GraphTracer *tracer, Flow *flow, const Graph *graph, uint64_t alike,
                     const Form *x, Form *y) {
    bool traced = use(tracer, flow, graph, alike, x, y);
    release(tracer, graph);
    return traced;
}

static bool trace_compose(GraphTracer *tracer, Flow *flow, const Graph *graph, const Form *x,
                          Form *y) {
    g_autofree Form *values = NULL;
    for (size_t i = 0; i < graph->part_count; i++) {
        g_autofree Form *next = g_new(Form, graph->parts[i]->outputs);
        if (!use_once(tracer, flow, graph->parts[i], 1, values ? values : x,
                      i + 1 == graph->part_count ? y : next))
            return false;
        g_free(values);
        values = g_steal_pointer(&next);
    }
    return true;
}

// Parallel, merged or summed parts; the outputs of all of them, one after another.
static bool trace_siblings(GraphTracer *tracer, Flow *flow, const Graph *graph, const Form *x,
                           Form *y) {
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < graph->part_count; i++) {
        void *shape = GUINT_TO_POINTER(graph->parts[i]->shape);
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, shape));
        g_hash_table_insert(counts, shape, GSIZE_TO_POINTER(count + 1));
    }
    for (size_t i = 0; i < graph->part_count; i++) {
        const Graph *part = graph->parts[i];
        void *alike = g_hash_table_lookup(counts, GUINT_TO_POINTER(part->shape));
        if (!use_once(tracer, flow, part, GPOINTER_TO_SIZE(alike), x, y))
            return false;
        x += graph->kind == GRAPH_PARALLEL ? part->inputs : 0;
        y += part->outputs;
    }
    return true;
}

static bool trace_sum(GraphTracer *tracer, Flow *flow, const Graph *graph, const Form *x, Form *y) {
    g_autofree Form *terms = g_new0(Form, graph->part_count * graph->outputs);
    if (!trace_siblings(tracer, flow, graph, x, terms))
        return false;
    for (size_t row = 0; row < graph->outputs; row++) {
        for (size_t i = 0; i < graph->part_count; i++)
            flow_add(flow, EXACT_ONE, terms[i * graph->outputs + row]);
        y[row] = flow_take_sum(flow);
    }
    merge_neurons(flow, y, graph->outputs);
    return true;
}

static bool trace_copies(GraphTracer *tracer, Flow *flow, const Graph *graph, const Form *x,
                         Form *y) {
    const Graph *part = graph->parts[0];
    if (!is_leaf(part))
        part_of(tracer, part)->facts.copied = true;
    for (uint64_t i = 0; i < graph->count; i++)
        if (!use(tracer, flow, part, graph->count, x + i * part->inputs, y + i * part->outputs))
            return false;
    release(tracer, part);
    return true;
}

// Unrolls while the steps collapse or are few, and leaves the rest to a loop.
static bool trace_repeat(GraphTracer *tracer, Flow *flow, const Graph *graph, const Form *x,
                         Form *y) {
    TracedPart *part = summarize(tracer, graph->parts[0]);
    if (!part)
        return false;
    size_t width = graph->inputs, horizon = 0;
    g_autofree Form *state = g_memdup2(x, width * sizeof(Form));
    for (uint64_t step = 0; step < graph->count; step++) {
        InlineDecision inlining = inlining_of_step(&part->facts, step, graph->count, state);
        if (!inlined(part, inlining, flow, state, y, &horizon)) {
            call(tracer, part, flow, graph->count - step, state, y);
            break;
        }
        if (!has_room(tracer, flow, 0))
            return false;
        if (all_equal(state, y, width))
            break;
        memcpy(state, y, width * sizeof(Form));
    }
    release(tracer, graph->parts[0]);
    return true;
}

static void trace_activation(const GraphTracer *tracer, Flow *flow, const Graph *graph,
                             const Form *x, Form *y) {
    if (graph->activation != ACTIVATION_RELU) {
        flow_activation(flow, g_hash_table_lookup(tracer->activations, graph->activation), x, y,
                        graph->inputs);
        return;
    }
    for (size_t i = 0; i < graph->inputs; i++)
        y[i] = flow_relu(flow, x[i]);
}

static bool trace_scaled(GraphTracer *tracer, Flow *flow, const Graph *graph, const Form *x,
                         Form *y) {
    if (graph->kind == GRAPH_DAMP && graph->depth > OPTIMIZE_MAX_DAMPED_DEPTH)
        return FAIL(tracer->error, ERROR_LIMIT, "nnc compiles damp of networks up to depth %d",
                    OPTIMIZE_MAX_DAMPED_DEPTH);
    if (!use_once(tracer, flow, graph->parts[0], 1, x, y))
        return false;
    const fmpq *factor = graph->kind == GRAPH_DAMP
                             ? exact_shift(flow->arena, EXACT_ONE, -(slong)graph->depth)
                             : graph->factor;
    for (size_t i = 0; i < graph->outputs; i++)
        y[i] = flow_affine(flow, factor, y[i], EXACT_ZERO);
    return true;
}

static bool trace(GraphTracer *tracer, Flow *flow, const Graph *graph, const Form *x, Form *y) {
    switch (graph->kind) {
    case GRAPH_AFFINE:
        if (!has_room(tracer, flow, affine_nonzeros(graph->affine)))
            return false;
        flow_apply(flow, graph->affine, x, y);
        merge_neurons(flow, y, graph->outputs);
        break;
    case GRAPH_ACTIVATION:
        trace_activation(tracer, flow, graph, x, y);
        break;
    case GRAPH_COMPOSE:
        return trace_compose(tracer, flow, graph, x, y);
    case GRAPH_PARALLEL:
    case GRAPH_MERGE:
        return trace_siblings(tracer, flow, graph, x, y);
    case GRAPH_SUM:
        return trace_sum(tracer, flow, graph, x, y);
    case GRAPH_SCALE:
    case GRAPH_DAMP:
        return trace_scaled(tracer, flow, graph, x, y);
    case GRAPH_REPEAT:
        return trace_repeat(tracer, flow, graph, x, y);
    case GRAPH_COPIES:
        return trace_copies(tracer, flow, graph, x, y);
    case GRAPH_LABEL:
        if (!graph->label->loaded)
            return use_once(tracer, flow, graph->parts[0], 1, x, y);
        written_trace(flow, graph, tracer->activations, x, y);
        break;
    }
    return has_room(tracer, flow, 0);
}

Flow *trace_graph(Arena *arena, const Graph *graph, IrBuilder *builder, FlowLowering *lower,
                  void *data, GError **error) {
    g_autoptr(GHashTable) parts = g_hash_table_new_full(NULL, NULL, NULL, free_part);
    GraphTracer tracer = {.curves = curve_table_new(arena),
                          .parts = parts,
                          .policy = {arena_hash_table(arena, NULL, NULL)},
                          .activations = arena_hash_table(arena, NULL, NULL),
                          .builder = builder,
                          .lower = lower,
                          .data = data,
                          .error = error};
    GHashTable *seen = g_hash_table_new(NULL, NULL);
    bool surveyed = survey(&tracer, seen, graph);
    g_hash_table_unref(seen);
    return surveyed ? trace_alone(&tracer, graph) : NULL;
}
