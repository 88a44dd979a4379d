#include "formats/onnx/advice.h"

#include "formats/onnx/operators.h"

static GHashTable *producers_by_name(Arena *arena, const GArray *nodes) {
    GHashTable *producers = arena_hash_table(arena, g_str_hash, g_str_equal);
    for (size_t i = 0; i < nodes->len; i++) {
        const Onnx__NodeProto *node = g_array_index(nodes, OnnxNode, i).proto;
        for (size_t k = 0; k < node->n_output; k++)
            if (onnx_name_is_given(node->output[k]))
                g_hash_table_insert(producers, node->output[k], (void *)node);
    }
    return producers;
}

// Adds the nodes that the tensor needs.
static void add_needed(GHashTable *needed, GHashTable *producers, const char *name) {
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending, (void *)(name ? name : ""));
    while (pending->len) {
        Onnx__NodeProto *node =
            g_hash_table_lookup(producers, g_ptr_array_steal_index(pending, pending->len - 1));
        if (node && g_hash_table_add(needed, node))
            for (size_t i = 0; i < node->n_input; i++)
                g_ptr_array_add(pending, node->input[i]);
    }
}

// Why a family of operators is left out, or "".
static const char *reason_for(const char *type) {
    static const char *const FAMILIES[][2] = {
        {"Tree*", ", since a decision tree is not a network"},
        {"*Attention*", ", since nnc compiles small networks, with no attention at scale"},
        {"Loop", ", unless the file stores its count of turns, up to 16384"},
        {"Random*", ", since a network draws no random numbers"},
        {"Multinomial", ", since a network draws no random numbers"},
        {"QLinear*", ", since activations can't be quantized"},
        {"DynamicQuantize*", ", since activations can't be quantized"},
        {"*Integer", ", since activations can't be quantized"},
    };
    for (size_t i = 0; type && i < G_N_ELEMENTS(FAMILIES); i++)
        if (g_pattern_match_simple(FAMILIES[i][0], type))
            return FAMILIES[i][1];
    return "";
}

const char *onnx_unsupported(OnnxReader *tracer, const GArray *nodes, const Onnx__GraphProto *graph,
                             const char *cut) {
    GHashTable *producers = producers_by_name(tracer->arena, nodes);
    g_autoptr(GHashTable) needed = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < (cut ? 1 : graph->n_output); i++)
        add_needed(needed, producers, cut ? cut : graph->output[i]->name);
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = 0; i < nodes->len; i++) {
        const Onnx__NodeProto *node = g_array_index(nodes, OnnxNode, i).proto;
        if (g_hash_table_contains(needed, node) && !operator_row(node) &&
            g_hash_table_add(listed, node->op_type ? node->op_type : ""))
            g_string_append_printf(text, "%s%s%s", text->len ? ", " : "",
                                   operator_show_node(tracer, node), reason_for(node->op_type));
    }
    return text->len ? arena_printf(tracer->arena, "%s", text->str) : NULL;
}

// Follows a tensor back through the nodes with these operators, each along its first input, or
// along the index of a look-up. Gives the name where that ends.
static const char *origin(GHashTable *producers, const char *name, const char *const *through) {
    for (size_t steps = g_hash_table_size(producers); steps > 0; steps--) {
        const Onnx__NodeProto *node = g_hash_table_lookup(producers, name);
        if (!node || !node->op_type || !node->n_input || !g_strv_contains(through, node->op_type))
            break;
        bool looks_up = g_str_equal(node->op_type, "ArrayFeatureExtractor");
        name = node->input[looks_up ? node->n_input - 1 : 0];
    }
    return name;
}

static bool is_picked_from(GHashTable *producers, const char *label, const char *scores) {
    static const char *const NAMING[] = {"Identity", "Cast", "Reshape", "ArrayFeatureExtractor",
                                         NULL};
    static const char *const ORDERLY[] = {"Identity", "Cast",   "Reshape", "Normalizer",
                                          "Softmax",  "ZipMap", NULL};
    if (!label || !scores)
        return false;
    label = origin(producers, label, NAMING);
    scores = origin(producers, scores, ORDERLY);
    const Onnx__NodeProto *picker = g_hash_table_lookup(producers, label);
    if (picker && g_strcmp0(picker->op_type, "LinearClassifier") == 0)
        return picker->n_output == 2 && g_str_equal(scores, picker->output[1]);
    return picker && g_strcmp0(picker->op_type, "ArgMax") == 0 && picker->n_input &&
           g_str_equal(scores, origin(producers, picker->input[0], ORDERLY));
}

const char *onnx_scores_output(OnnxReader *tracer, const GArray *nodes,
                               const Onnx__GraphProto *graph) {
    GHashTable *producers = producers_by_name(tracer->arena, nodes);
    for (size_t i = 0; graph->n_output == 2 && i < 2; i++)
        if (is_picked_from(producers, graph->output[1 - i]->name, graph->output[i]->name))
            return graph->output[i]->name;
    return NULL;
}
