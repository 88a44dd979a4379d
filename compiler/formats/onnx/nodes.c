// A function's body is copied for each call, with the caller's inputs and attributes put in and
// fresh names for the rest. An Identity hands each result to the caller's output. A branch of an If
// is copied likewise, since two branches may use the same names.
#include "formats/onnx/nodes.h"

#include <string.h>

#include "formats/onnx/operators.h"

enum { NODE_OVERLOAD = 8, FUNCTION_DEFAULT = 11, FUNCTION_OVERLOAD = 13 }; // fields of onnx.proto
enum { MAX_CALL_DEPTH = 100, MAX_COPIED_BYTES = 1 << 27, COPY_OVERHEAD = 128 };

typedef struct {
    const Onnx__FunctionProto *proto;
    GHashTable *defaults; // attributes by name
    int64_t opset;        // 0 if it imports none
} LocalFunction;

typedef struct {
    OnnxReader *tracer;
    GHashTable *functions; // by function_key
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
    g_array_append_val(inlining->nodes, node);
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
    char *fresh = arena_printf(inlining->tracer->arena, "If#%zu/%s", branch->number, name);
    g_hash_table_insert(branch->names, (void *)name, fresh);
    return fresh;
}

static void add_initializer(Inlining *inlining, const NodeScope *branch, Onnx__TensorProto *tensor,
                            int64_t opset) {
    Arena *arena = inlining->tracer->arena;
    Onnx__AttributeProto value = ONNX__ATTRIBUTE_PROTO__INIT;
    value.name = "value";
    value.t = tensor;
    Onnx__NodeProto *node =
        new_node(arena, "Constant", NULL, 0, add_local_name(inlining, branch, tensor->name));
    node->n_attribute = 1;
    node->attribute = ARENA_NEW(arena, Onnx__AttributeProto *, 1);
    node->attribute[0] = arena_copy(arena, &value, 1, sizeof value);
    append(inlining, (OnnxNode){node, opset, false});
}

// Gives the names of its results.
static const char **add_branch(Inlining *inlining, const NodeScope *outer, OnnxNode node,
                               const char *name, size_t depth) {
    const Onnx__GraphProto *graph = NULL;
    for (size_t i = 0; i < node.proto->n_attribute; i++)
        if (g_strcmp0(node.proto->attribute[i]->name, name) == 0)
            graph = node.proto->attribute[i]->g;
    if (!graph || graph->n_output != node.proto->n_output || node.proto->n_input != 1)
        return tracer_fail(inlining->tracer, ERROR_INPUT, "%s: its %s does not fit it",
                           operator_show_node(inlining->tracer, node.proto), name);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    NodeScope branch = {outer ? outer->function : NULL,
                        names,
                        outer ? outer->attributes : NULL,
                        ++inlining->calls,
                        true,
                        outer};
    for (size_t i = 0; i < graph->n_initializer; i++)
        add_initializer(inlining, &branch, graph->initializer[i], node.opset);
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
    if (branches && depth < MAX_CALL_DEPTH)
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

const GArray *onnx_nodes(OnnxReader *tracer, const Onnx__ModelProto *model,
                         ProtobufCAllocator *allocator) {
    Inlining inlining = {.tracer = tracer,
                         .functions = arena_hash_table(tracer->arena, g_str_hash, g_str_equal),
                         .nodes = arena_array(tracer->arena, sizeof(OnnxNode))};
    // Files from before operator sets were numbered mean the first.
    int64_t opset = standard_opset(tracer, model->opset_import, model->n_opset_import);
    for (size_t i = 0; i < model->n_functions; i++)
        add_function(&inlining, model->functions[i], allocator);
    for (size_t i = 0; i < model->graph->n_node && !tracer->error; i++)
        add_node(&inlining, NULL, (OnnxNode){model->graph->node[i], MAX(opset, 1), false}, 0);
    return tracer->error ? NULL : inlining.nodes;
}
