// From an ONNX file's bytes to a graph: unpack, trace, arrange in layers.
#include <string.h>

#include "formats/onnx/follow.h"
#include "formats/onnx/onnx.h"
#include "formats/onnx/operators.h"
#include "numeric/decimal.h"

enum { UNPACK_STACK_BYTES = 1 << 18, UNPACK_SPARE_BYTES = 1 << 26, UNPACK_GROWTH = 16 };

// protobuf-c limits neither its recursion nor its memory, but it gives up when an allocation
// fails, and it allocates at every level.
typedef struct {
    uintptr_t stack_start;
    size_t bytes_left;
} Allowance;

static void *allocate(void *data, size_t bytes) {
    Allowance *allowance = data;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0), start = allowance->stack_start;
    if (MAX(here, start) - MIN(here, start) > UNPACK_STACK_BYTES || bytes > allowance->bytes_left)
        return NULL;
    allowance->bytes_left -= bytes;
    return g_try_malloc(MAX(bytes, 1));
}

static void release(void *data, void *memory) {
    (void)data;
    g_free(memory);
}

static bool parse_domain(Arena *arena, const char *text, size_t inputs, Label *label) {
    fmpq *low = arena_rationals(arena, inputs), *high = arena_rationals(arena, inputs);
    for (size_t i = 0; i < 2 * inputs; i++) {
        text += strspn(text, "[], ");
        size_t length = strcspn(text, "[], ");
        if (!decimal_parse_exact((i % 2 ? high : low) + i / 2, text, length) ||
            (i % 2 && fmpq_cmp(low + i / 2, high + i / 2) > 0))
            return false;
        text += length;
    }
    label->domain = box_between(arena, inputs, low, high);
    return text[strspn(text, "[], ")] == '\0';
}

static bool read_domain(Arena *arena, const Onnx__ModelProto *model, size_t inputs, Label *label,
                        GError **error) {
    for (size_t i = 0; i < model->n_metadata_props; i++) {
        const Onnx__StringStringEntryProto *entry = model->metadata_props[i];
        if (g_strcmp0(entry->key, ONNX_DOMAIN_KEY) == 0)
            return (entry->value && parse_domain(arena, entry->value, inputs, label)) ||
                   FAIL(error, ERROR_INPUT,
                        "its metadata \"%s\" is not one [low, high] for each of its %zu inputs",
                        ONNX_DOMAIN_KEY, inputs);
    }
    return true;
}

static PortList kept_ports(Arena *arena, const GArray *ports) {
    Port *each = arena_copy(arena, ports->data, ports->len, sizeof(Port));
    for (size_t i = 0; i < ports->len; i++) {
        each[i].name = arena_printf(arena, "%s", each[i].name);
        each[i].shape = arena_printf(arena, "%s", each[i].shape);
    }
    return (PortList){ports->len, each};
}

static const Graph *convert(Graphs *graphs, const Onnx__ModelProto *model,
                            ProtobufCAllocator *allocator, const Storage *storage,
                            LoadOptions options, Label *label, GError **error) {
    g_autoptr(Arena) scratch = arena_new();
    OnnxReader tracer = {.arena = scratch, .activations = graphs_activations(graphs)};
    const GArray *nodes = onnx_nodes(&tracer, storage, model, allocator);
    OnnxPass trace;
    if (!nodes || !onnx_trace(&tracer, storage, model->graph, nodes, options, &trace)) {
        g_propagate_error(error, tracer.error);
        return NULL;
    }
    label->ports = (Ports){kept_ports(graphs_arena(graphs), trace.input_ports),
                           kept_ports(graphs_arena(graphs), trace.output_ports)};
    label->typed = true;
    label->stored_type = trace.input_type == ONNX_TYPE(DOUBLE) ? FLOAT_F64 : FLOAT_F32;
    const Graph *graph =
        wiring_to_graph(&tracer.wiring, graphs, (const WiringForm *)trace.outputs->data,
                        trace.outputs->len, trace.one_row, error);
    if (!graph || !read_domain(graphs_arena(graphs), model, graph->inputs, label, error))
        return NULL;
    const double *stand_ins =
        onnx_stand_ins(&tracer, trace.outputs, trace.one_row ? trace.places : NULL, graph->inputs);
    if (stand_ins)
        label->stand_ins =
            arena_copy(graphs_arena(graphs), stand_ins, graph->inputs, sizeof(double));
    return graph;
}

const Graph *onnx_read(Graphs *graphs, GBytes *bytes, const char *folder, LoadOptions options,
                       GPtrArray *files, Label *label, GError **error) {
    size_t length = 0;
    const uint8_t *data = g_bytes_get_data(bytes, &length);
    Allowance allowance = {(uintptr_t)__builtin_frame_address(0),
                           UNPACK_SPARE_BYTES + UNPACK_GROWTH * length};
    ProtobufCAllocator allocator = {allocate, release, &allowance};
    Onnx__ModelProto *model = onnx__model_proto__unpack(&allocator, length, data);
    const Graph *graph = NULL;
    // The operator sets come after the graph, so a file cut just between the two still unpacks.
    if (model && model->graph && (model->n_opset_import || model->ir_version < 3))
        graph = convert(graphs, model, &allocator, &(Storage){folder, files, graphs_arena(graphs)},
                        options, label, error);
    else
        g_set_error(error, NNC_ERROR, ERROR_INPUT, "%s",
                    length && g_strstr_len((const char *)data, MIN(length, 64), "git-lfs")
                        ? "this is a Git LFS pointer, not the model; fetch it with 'git lfs pull'"
                        : "this is not an ONNX model, or it is cut short or damaged");
    onnx__model_proto__free_unpacked(model, &allocator);
    return graph;
}
