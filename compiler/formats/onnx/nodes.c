// A function's body is copied for each call, with the caller's inputs and attributes put in and
// fresh names for the rest. An Identity hands each result to the caller's output. A branch of an If
// is copied likewise, since two branches may use the same names, and so is each turn of a Loop.
#include "formats/onnx/nodes.h"

#include <string.h>

#include "formats/onnx/operators.h"

enum { NODE_OVERLOAD = 8, FUNCTION_DEFAULT = 11, FUNCTION_OVERLOAD = 13 }; // fields of onnx.proto
enum { MAX_CALL_DEPTH = 100, MAX_COPIED_BYTES = 1 << 27, COPY_OVERHEAD = 128 };
enum { MAX_TURNS = 1 << 14, OPSET_OF_AXES_ATTRIBUTE = 11 };

typedef struct {
    const Onnx__FunctionProto *proto;
    GHashTable *defaults; // attributes by name
    int64_t opset;        // 0 if it imports none
} LocalFunction;

typedef struct {
    OnnxReader *tracer;
    const Storage *storage;
    GHashTable *functions; // by function_key
    GHashTable *stored;    // the tensors of initializers and Constants, by name
    GArray *nodes;
    size_t calls, copied_bytes;
} Inlining;

// A call of a function, or a branch within `outer`, which is NULL for the model's own graph.
typedef struct NodeScope NodeScope;
struct NodeScope {
    const LocalFunction *function;  // that it lies in, or NULL
    GHashTable *names, *attributes; // by their names in the body
    size_t number;
    bool is_branch;
    const NodeScope *outer;
};

// The contents (ProtobufCBinaryData) of a field that the installed onnx.proto may be too old to
// know. Read as a message with only two strings, every other field comes back as bytes.
static const GArray *later_field(Arena *arena, const ProtobufCMessage *message, uint32_t tag) {
    GArray *found = arena_array(arena, sizeof(ProtobufCBinaryData));
    g_autofree uint8_t *packed = g_malloc(protobuf_c_message_get_packed_size(message) + 1);
    size_t length = protobuf_c_message_pack(message, packed);
    ProtobufCMessage *bare = protobuf_c_message_unpack(&onnx__string_string_entry_proto__descriptor,
                                                       NULL, length, packed);
    for (unsigned i = 0; bare && i < bare->n_unknown_fields; i++) {
        const ProtobufCMessageUnknownField *field = bare->unknown_fields + i;
        if (field->tag != tag || field->wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
            continue;
        size_t prefix = 1;
        while (field->data[prefix - 1] & 128)
            prefix++;
        ProtobufCBinaryData data = {field->len - prefix, NULL};
        data.data = (uint8_t *)arena_copy(arena, field->data, field->len, 1) + prefix;
        g_array_append_val(found, data);
    }
    protobuf_c_message_free_unpacked(bare, NULL);
    return found;
}

static const char *function_key(Arena *arena, const char *domain, const char *name,
                                const ProtobufCMessage *message, uint32_t overload_tag) {
    const GArray *overloads = later_field(arena, message, overload_tag);
    ProtobufCBinaryData overload = {0, (uint8_t *)""};
    if (overloads->len)
        overload = g_array_index(overloads, ProtobufCBinaryData, overloads->len - 1);
    return arena_printf(arena, "%s\n%s\n%.*s", domain ? domain : "", name ? name : "",
                        (int)overload.len, overload.data);
}

// The version of the standard operators, or 0. A later one may have changed what they mean.
static int64_t standard_opset(OnnxReader *tracer, Onnx__OperatorSetIdProto *const *imports,
                              size_t count) {
    int64_t opset = 0;
    for (size_t i = 0; i < count; i++) {
        const char *domain = imports[i]->domain;
        bool standard = !onnx_name_is_given(domain) || g_str_equal(domain, "ai.onnx");
        int last = standard ? ONNX_LAST_OPSET : ONNX_LAST_ML_OPSET;
        int64_t version = imports[i]->version;
        if ((standard || g_str_equal(domain, "ai.onnx.ml")) && (version < 1 || version > last))
            tracer_fail(tracer, ERROR_INPUT,
                        "it uses opset %" G_GINT64_FORMAT " of %s, and nnc reads 1 to %d", version,
                        standard ? "ai.onnx" : domain, last);
        opset = standard ? MAX(opset, version) : opset;
    }
    return opset;
}

static void free_attribute(void *attribute) {
    onnx__attribute_proto__free_unpacked(attribute, NULL);
}

static void add_function(Inlining *inlining, const Onnx__FunctionProto *proto,
                         ProtobufCAllocator *allocator) {
    OnnxReader *tracer = inlining->tracer;
    LocalFunction *function = ARENA_NEW(tracer->arena, LocalFunction, 1);
    *function = (LocalFunction){proto, arena_hash_table(tracer->arena, g_str_hash, g_str_equal),
                                standard_opset(tracer, proto->opset_import, proto->n_opset_import)};
    const GArray *defaults = later_field(tracer->arena, &proto->base, FUNCTION_DEFAULT);
    for (size_t i = 0; i < defaults->len; i++) {
        ProtobufCBinaryData packed = g_array_index(defaults, ProtobufCBinaryData, i);
        Onnx__AttributeProto *value =
            onnx__attribute_proto__unpack(allocator, packed.len, packed.data);
        arena_defer(tracer->arena, free_attribute, value);
        if (value && value->name)
            g_hash_table_insert(function->defaults, value->name, value);
        else
            tracer_fail(tracer, ERROR_INPUT, "the function \"%s\" is damaged",
                        tracer_quote(tracer, proto->name));
    }
    const char *key =
        function_key(tracer->arena, proto->domain, proto->name, &proto->base, FUNCTION_OVERLOAD);
    if (!g_hash_table_insert(inlining->functions, (void *)key, function))
        tracer_fail(tracer, ERROR_INPUT, "the function \"%s\" is defined twice",
                    tracer_quote(tracer, proto->name));
}

static bool pay_for_copy(Inlining *inlining, size_t bytes) {
    inlining->copied_bytes += bytes + COPY_OVERHEAD;
    return inlining->copied_bytes <= MAX_COPIED_BYTES ||
           tracer_fail(inlining->tracer, ERROR_LIMIT,
                       "its functions, written out, are past the limit of %d bytes",
                       MAX_COPIED_BYTES);
}

static char *renamed(Inlining *inlining, const NodeScope *call, const char *name) {
    if (!call)
        return (char *)name;
    char *outer = g_hash_table_lookup(call->names, name);
    if (!outer && call->is_branch)
        return renamed(inlining, call->outer, name);
    if (outer || !*name || !pay_for_copy(inlining, strlen(name)))
        return outer ? outer : "";
    return arena_printf(inlining->tracer->arena, "%.50s#%zu/%s", call->function->proto->name,
                        call->number, name);
}

static char **all_renamed(Inlining *inlining, const NodeScope *call, char **names, size_t count) {
    char **copies = ARENA_NEW(inlining->tracer->arena, char *, count);
    for (size_t i = 0; i < count; i++)
        copies[i] = renamed(inlining, call, names[i]);
    return copies;
}

static const Onnx__NodeProto *copy_node(Inlining *inlining, const NodeScope *call,
                                        const Onnx__NodeProto *node) {
    Arena *arena = inlining->tracer->arena;
    Onnx__NodeProto *copy = arena_copy(arena, node, 1, sizeof *node);
    copy->input = all_renamed(inlining, call, node->input, node->n_input);
    copy->output = all_renamed(inlining, call, node->output, node->n_output);
    copy->attribute = ARENA_NEW(arena, Onnx__AttributeProto *, node->n_attribute);
    copy->n_attribute = 0;
    for (size_t i = 0; i < node->n_attribute && pay_for_copy(inlining, 0); i++) {
        const Onnx__AttributeProto *value = node->attribute[i];
        const char *reference = value->ref_attr_name;
        if (onnx_name_is_given(reference) && call->function) {
            value = g_hash_table_lookup(call->attributes, reference);
            value = value ? value : g_hash_table_lookup(call->function->defaults, reference);
        }
        if (!value)
            continue;
        copy->attribute[copy->n_attribute] = arena_copy(arena, value, 1, sizeof *value);
        copy->attribute[copy->n_attribute++]->name = node->attribute[i]->name;
    }
    return copy;
}

static Onnx__NodeProto *new_node(Arena *arena, const char *type, const char *const *inputs,
                                 size_t count, const char *output) {
    Onnx__NodeProto node = ONNX__NODE_PROTO__INIT;
    node.op_type = (char *)type;
    node.n_input = count;
    node.n_output = 1;
    node.input = arena_copy(arena, inputs, count, sizeof *inputs);
    node.output = arena_copy(arena, &output, 1, sizeof output);
    return arena_copy(arena, &node, 1, sizeof node);
}

const Onnx__NodeProto *onnx_identity_node(Arena *arena, const char *input, const char *output) {
    return new_node(arena, "Identity", &input, 1, output);
}

static void append(Inlining *inlining, OnnxNode node) {
    const Onnx__NodeProto *proto = node.proto;
    if (g_strcmp0(proto->op_type, "Constant") == 0 && proto->n_attribute && proto->n_output)
        g_hash_table_insert(inlining->stored, proto->output[0], proto->attribute[0]->t);
    g_array_append_val(inlining->nodes, node);
}

static void append_with(Inlining *inlining, Onnx__NodeProto *node, Onnx__AttributeProto attribute,
                        int64_t opset) {
    Arena *arena = inlining->tracer->arena;
    node->n_attribute = 1;
    node->attribute = ARENA_NEW(arena, Onnx__AttributeProto *, 1);
    node->attribute[0] = arena_copy(arena, &attribute, 1, sizeof attribute);
    append(inlining, (OnnxNode){node, opset, false});
}

static const LocalFunction *function_called(Inlining *inlining, const Onnx__NodeProto *node) {
    if (operator_row(node) || !g_hash_table_size(inlining->functions) ||
        !pay_for_copy(inlining, protobuf_c_message_get_packed_size(&node->base)))
        return NULL;
    g_autoptr(Arena) scratch = arena_new();
    return g_hash_table_lookup(
        inlining->functions,
        function_key(scratch, node->domain, node->op_type, &node->base, NODE_OVERLOAD));
}

static void add_node(Inlining *inlining, const NodeScope *scope, OnnxNode node, size_t depth);

static void add_copies(Inlining *inlining, const NodeScope *scope, Onnx__NodeProto *const *nodes,
                       size_t count, int64_t opset, size_t depth) {
    for (size_t i = 0; i < count && !inlining->tracer->error; i++)
        if (pay_for_copy(inlining, sizeof(char *) * (nodes[i]->n_input + nodes[i]->n_output)))
            add_node(inlining, scope,
                     (OnnxNode){copy_node(inlining, scope, nodes[i]), opset, false}, depth + 1);
}

static const char *add_local_name(Inlining *inlining, const NodeScope *branch, const char *name) {
    if (!onnx_name_is_given(name) || !pay_for_copy(inlining, strlen(name)))
        return "";
    char *fresh = arena_printf(inlining->tracer->arena, "#%zu/%s", branch->number, name);
    g_hash_table_insert(branch->names, (void *)name, fresh);
    return fresh;
}

static const Onnx__GraphProto *subgraph(const Onnx__NodeProto *node, const char *name) {
    for (size_t i = 0; i < node->n_attribute; i++)
        if (g_strcmp0(node->attribute[i]->name, name) == 0)
            return node->attribute[i]->g;
    return NULL;
}

// Gives the names of its results. `inputs` is NULL, or has a name for each of the graph's.
static const char **add_subgraph(Inlining *inlining, const NodeScope *outer, OnnxNode node,
                                 const Onnx__GraphProto *graph, const char **inputs, size_t depth) {
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    NodeScope branch = {outer ? outer->function : NULL,
                        names,
                        outer ? outer->attributes : NULL,
                        ++inlining->calls,
                        true,
                        outer};
    pay_for_copy(inlining, COPY_OVERHEAD * (graph->n_input + graph->n_output));
    for (size_t i = 0; inputs && i < graph->n_input; i++)
        if (graph->input[i]->name)
            g_hash_table_insert(names, graph->input[i]->name, (void *)inputs[i]);
    for (size_t i = 0; i < graph->n_initializer; i++) {
        const char *name = add_local_name(inlining, &branch, graph->initializer[i]->name);
        append_with(inlining, new_node(inlining->tracer->arena, "Constant", NULL, 0, name),
                    (Onnx__AttributeProto){.name = "value", .t = graph->initializer[i]},
                    node.opset);
    }
    for (size_t i = 0; i < graph->n_node; i++)
        for (size_t k = 0; k < graph->node[i]->n_output; k++)
            add_local_name(inlining, &branch, graph->node[i]->output[k]);
    add_copies(inlining, &branch, graph->node, graph->n_node, node.opset, depth);
    const char **results = ARENA_NEW(inlining->tracer->arena, const char *, graph->n_output);
    for (size_t i = 0; i < graph->n_output; i++)
        results[i] =
            renamed(inlining, &branch, graph->output[i]->name ? graph->output[i]->name : "");
    return results;
}

static const char **add_branch(Inlining *inlining, const NodeScope *outer, OnnxNode node,
                               const char *name, size_t depth) {
    const Onnx__GraphProto *graph = subgraph(node.proto, name);
    if (!graph || graph->n_output != node.proto->n_output || node.proto->n_input != 1)
        return tracer_fail(inlining->tracer, ERROR_INPUT, "%s: its %s does not fit it",
                           operator_show_node(inlining->tracer, node.proto), name);
    return add_subgraph(inlining, outer, node, graph, NULL, depth);
}

static void add_choice(Inlining *inlining, const NodeScope *scope, OnnxNode node, size_t depth) {
    const char **yes = add_branch(inlining, scope, node, "then_branch", depth);
    const char **no = add_branch(inlining, scope, node, "else_branch", depth);
    for (size_t i = 0; yes && no && i < node.proto->n_output; i++) {
        const char *inputs[] = {node.proto->input[0], yes[i], no[i]};
        append(inlining,
               (OnnxNode){new_node(inlining->tracer->arena, "If", inputs, 3, node.proto->output[i]),
                          node.opset, true});
    }
}

// Of a valid Loop whose count is stored in the file; else 0.
static size_t loop_turns(Inlining *inlining, const Onnx__NodeProto *node) {
    const Onnx__GraphProto *body = subgraph(node, "body");
    if (g_strcmp0(node->op_type, "Loop") != 0 || onnx_name_is_given(node->domain) || !body ||
        node->n_input < 2 || body->n_input != node->n_input ||
        body->n_output != node->n_output + 1 || node->n_output + 2 < node->n_input)
        return 0;
    const Onnx__TensorProto *stored = g_hash_table_lookup(inlining->stored, node->input[0]);
    const Tensor *count =
        stored ? tensor_decode(inlining->tracer, inlining->storage, stored) : NULL;
    double turns = count && count->count == 1 ? count->numbers[0] : 0;
    return turns >= 1 && turns <= MAX_TURNS ? (size_t)turns : 0;
}

static Onnx__NodeProto *helper_node(Inlining *inlining, const char *type, const char *const *inputs,
                                    size_t count) {
    Arena *arena = inlining->tracer->arena;
    return new_node(arena, type, inputs, count, arena_printf(arena, "Loop#%zu", ++inlining->calls));
}

static const char *add_integer(Inlining *inlining, size_t value) {
    Onnx__NodeProto *node = helper_node(inlining, "Constant", NULL, 0);
    append_with(inlining, node,
                (Onnx__AttributeProto){.name = "value_int", .has_i = true, .i = (int64_t)value},
                ONNX_LAST_OPSET);
    return node->output[0];
}

// A copy of `value`, and an error unless the condition is true for all inputs.
static const char *add_provided(Inlining *inlining, const char *condition, const char *value) {
    const Onnx__NodeProto *node =
        helper_node(inlining, "If", (const char *[]){condition, value}, 2);
    append(inlining, (OnnxNode){node, ONNX_LAST_OPSET, true});
    return node->output[0];
}

// Output `index` of each turn, along a new first axis.
static const char *add_stack(Inlining *inlining, const char ***results, size_t turns,
                             size_t index) {
    static int64_t first_axis[] = {0};
    g_autofree const char **parts = g_new(const char *, turns);
    for (size_t turn = 0; turn < turns; turn++) {
        Onnx__NodeProto *part = helper_node(inlining, "Unsqueeze", results[turn] + index, 1);
        append_with(inlining, part,
                    (Onnx__AttributeProto){.name = "axes", .n_ints = 1, .ints = first_axis},
                    OPSET_OF_AXES_ATTRIBUTE);
        parts[turn] = part->output[0];
    }
    Onnx__NodeProto *stack = helper_node(inlining, "Concat", parts, turns);
    append_with(inlining, stack, (Onnx__AttributeProto){.name = "axis", .has_i = true},
                ONNX_LAST_OPSET);
    return stack->output[0];
}

// The body reads the turn, the condition and the state. It gives the last two, and what is stacked.
static void add_loop(Inlining *inlining, const NodeScope *scope, OnnxNode node, size_t turns,
                     size_t depth) {
    const Onnx__NodeProto *loop = node.proto;
    g_autofree const char ***results = g_new(const char **, turns);
    g_autofree const char **inputs = g_memdup2(loop->input, loop->n_input * sizeof *inputs);
    const char *going = add_integer(inlining, 1);
    inputs[1] = onnx_name_is_given(inputs[1]) ? inputs[1] : going;
    for (size_t turn = 0; turn < turns; turn++) {
        inputs[0] = add_integer(inlining, turn);
        going = add_provided(inlining, inputs[1], going);
        results[turn] = add_subgraph(inlining, scope, node, subgraph(loop, "body"), inputs, depth);
        memcpy(inputs + 1, results[turn], (loop->n_input - 1) * sizeof *inputs);
        if (inlining->tracer->error)
            return;
    }
    for (size_t i = 0; i < loop->n_output; i++) {
        const char *value =
            i + 2 < loop->n_input ? inputs[i + 2] : add_stack(inlining, results, turns, i + 1);
        value = add_provided(inlining, going, value);
        append(inlining,
               (OnnxNode){onnx_identity_node(inlining->tracer->arena, value, loop->output[i]),
                          node.opset, false});
    }
}

static void add_body(Inlining *inlining, const LocalFunction *function, OnnxNode caller,
                     size_t depth) {
    const Onnx__FunctionProto *body = function->proto;
    const Onnx__NodeProto *node = caller.proto;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) attributes = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < body->n_input && pay_for_copy(inlining, strlen(body->input[i])); i++)
        g_hash_table_insert(names, body->input[i], i < node->n_input ? node->input[i] : "");
    for (size_t i = 0; i < node->n_attribute; i++)
        if (node->attribute[i]->name)
            g_hash_table_insert(attributes, node->attribute[i]->name, node->attribute[i]);
    NodeScope call = {function, names, attributes, ++inlining->calls, false, NULL};
    int64_t opset = function->opset ? function->opset : caller.opset;
    add_copies(inlining, &call, body->node, body->n_node, opset, depth);
    for (size_t i = 0; i < node->n_output; i++) {
        const char *result = renamed(inlining, &call, body->output[i]);
        append(inlining,
               (OnnxNode){onnx_identity_node(inlining->tracer->arena, result, node->output[i]),
                          opset, false});
    }
}

static void add_node(Inlining *inlining, const NodeScope *scope, OnnxNode node, size_t depth) {
    OnnxReader *tracer = inlining->tracer;
    const LocalFunction *function = function_called(inlining, node.proto);
    const OperatorRow *row = operator_row(node.proto);
    bool branches = row && !row->run;
    size_t turns = depth < MAX_CALL_DEPTH ? loop_turns(inlining, node.proto) : 0;
    if (turns)
        add_loop(inlining, scope, node, turns, depth);
    else if (branches && depth < MAX_CALL_DEPTH)
        add_choice(inlining, scope, node, depth);
    else if (branches)
        tracer_fail(tracer, ERROR_LIMIT, "an If lies more than %d deep", MAX_CALL_DEPTH);
    else if (!function)
        append(inlining, node);
    else if (node.proto->n_input > function->proto->n_input ||
             node.proto->n_output > function->proto->n_output || !function->proto->name)
        tracer_fail(tracer, ERROR_INPUT, "a call of \"%s\" has too many inputs or outputs",
                    tracer_quote(tracer, node.proto->op_type));
    else if (depth >= MAX_CALL_DEPTH)
        tracer_fail(tracer, ERROR_LIMIT,
                    "the function \"%s\" calls itself, or lies more than %d calls deep",
                    tracer_quote(tracer, node.proto->op_type), MAX_CALL_DEPTH);
    else
        add_body(inlining, function, node, depth);
}

const GArray *onnx_nodes(OnnxReader *tracer, const Storage *storage, const Onnx__ModelProto *model,
                         ProtobufCAllocator *allocator) {
    Inlining inlining = {.tracer = tracer,
                         .storage = storage,
                         .stored = arena_hash_table(tracer->arena, g_str_hash, g_str_equal),
                         .functions = arena_hash_table(tracer->arena, g_str_hash, g_str_equal),
                         .nodes = arena_array(tracer->arena, sizeof(OnnxNode))};
    // Files from before operator sets were numbered mean the first.
    int64_t opset = standard_opset(tracer, model->opset_import, model->n_opset_import);
    for (size_t i = 0; i < model->graph->n_initializer; i++)
        if (model->graph->initializer[i]->name)
            g_hash_table_insert(inlining.stored, model->graph->initializer[i]->name,
                                model->graph->initializer[i]);
    for (size_t i = 0; i < model->n_functions; i++)
        add_function(&inlining, model->functions[i], allocator);
    for (size_t i = 0; i < model->graph->n_node && !tracer->error; i++)
        add_node(&inlining, NULL, (OnnxNode){model->graph->node[i], MAX(opset, 1), false}, 0);
    return tracer->error ? NULL : inlining.nodes;
}
