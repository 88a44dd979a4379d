// One Gemm and one activation for each layer, which every verifier reads. A layer with several
// activations is split, and joined again. A formula is written operation by operation.
#include <math.h>

#include "formats/binary.h"
#include "formats/export_common.h"
#include "formats/onnx/builder.h"
#include "formats/onnx/onnx.h"

enum { OPSET = 13 };

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static int element_type(FloatType type) {
    return type == FLOAT_F32 ? ONNX_TYPE(FLOAT) : ONNX_TYPE(DOUBLE);
}

static uint8_t *add_raw(OnnxBuilder *builder, const char *name, FloatType type, const int64_t *dims,
                        size_t rank) {
    Onnx__TensorProto *tensor = onnx_add_initializer(builder, name, element_type(type), dims, rank);
    tensor->has_raw_data = true;
    tensor->raw_data.len = (rank ? dims[0] : 1) * (rank == 2 ? dims[1] : 1) * float_bytes(type);
    tensor->raw_data.data = ARENA_NEW(builder->arena, uint8_t, tensor->raw_data.len);
    return tensor->raw_data.data;
}

static void add_gemm(OnnxBuilder *builder, const Affine *map, FloatType type, size_t number,
                     const char *input, const char *output) {
    const char *weight = arena_printf(builder->arena, "weight%zu", number);
    const char *bias = arena_printf(builder->arena, "bias%zu", number);
    const int64_t dims[] = {(int64_t)map->rows, (int64_t)map->columns};
    uint8_t *weights = add_raw(builder, weight, type, dims, 2);
    uint8_t *biases = add_raw(builder, bias, type, dims, 1);
    g_autofree double *entries = g_new(double, map->columns + 1);
    for (size_t row = 0; row < map->rows; row++) {
        export_round_row(map, row, type, entries);
        for (size_t column = 0; column < map->columns; column++, weights += float_bytes(type))
            binary_store(weights, type, entries[column]);
        binary_store(biases + row * float_bytes(type), type, entries[map->columns]);
    }
    onnx_add_integer(builder,
                     onnx_add_node(builder, "Gemm", NAMES(input, weight, bias), NAMES(output)),
                     "transB", 1);
}

static const char *capitalized(OnnxBuilder *builder, const char *name) {
    return arena_printf(builder->arena, "%c%s", g_ascii_toupper(*name), name + 1);
}

static const char *add_step(OnnxBuilder *builder, const char *type, const char *const *inputs) {
    const char *output = arena_printf(builder->arena, "step%u", builder->nodes->len);
    onnx_add_node(builder, type, inputs, NAMES(output));
    return output;
}

static const char *add_number(OnnxBuilder *builder, FloatType type, double value) {
    const char *name = arena_printf(builder->arena, "number%u", builder->initializers->len);
    binary_store(add_raw(builder, name, type, NULL, 0), type, value);
    return name;
}

// `v` names the operands.
static const char *add_operation(OnnxBuilder *builder, FloatType type, ScalarOp kind,
                                 const char *const *v) {
    static const char *const OPERATORS[] = {
        [SCALAR_ADD] = "Add",    [SCALAR_SUBTRACT] = "Sub", [SCALAR_MULTIPLY] = "Mul",
        [SCALAR_DIVIDE] = "Div", [SCALAR_POWER] = "Pow",    [SCALAR_NEGATE] = "Neg",
        [SCALAR_LN] = "Log",     [SCALAR_SELECT] = NULL};
    switch (kind) {
    case SCALAR_SELECT:
        return add_step(
            builder, "Where",
            NAMES(add_step(builder, "Greater", NAMES(v[0], add_number(builder, type, 0))), v[1],
                  v[2]));
    case SCALAR_EXPM1:
        return add_step(builder, "Sub",
                        NAMES(add_step(builder, "Exp", v), add_number(builder, type, 1)));
    case SCALAR_LOG1P:
        return add_step(builder, "Log",
                        NAMES(add_step(builder, "Add", NAMES(v[0], add_number(builder, type, 1)))));
    case SCALAR_LOG2:
        return add_step(builder, "Mul",
                        NAMES(add_step(builder, "Log", v), add_number(builder, type, M_LOG2E)));
    case SCALAR_MOD: {
        const char *times = add_step(builder, "Floor", NAMES(add_step(builder, "Div", v)));
        return add_step(builder, "Sub", NAMES(v[0], add_step(builder, "Mul", NAMES(times, v[1]))));
    }
    case SCALAR_EQUAL: {
        const char *equal = add_step(builder, "Equal", v), *one = add_number(builder, type, 1);
        return add_step(builder, "Where", NAMES(equal, one, add_number(builder, type, 0)));
    }
    default:
        return add_step(builder,
                        OPERATORS[kind] ? OPERATORS[kind] : capitalized(builder, scalar_name(kind)),
                        v);
    }
}

static const char *add_formula(OnnxBuilder *builder, FloatType type, const Expression *formula,
                               const char *input) {
    g_autoptr(GPtrArray) nodes = expression_nodes(formula);
    const char **names = ARENA_NEW(builder->arena, const char *, nodes->len);
    bool reads = false;
    for (guint i = 0; i < nodes->len; i++) {
        const Expression *node = nodes->pdata[i];
        const char *operands[G_N_ELEMENTS(node->operand) + 1] = {0};
        for (size_t k = 0; k < scalar_arity(node->kind); k++)
            operands[k] = names[expression_place(nodes, node->operand[k])];
        reads |= node->kind == SCALAR_INPUT;
        names[i] = node->kind == SCALAR_INPUT ? input
                   : node->kind == SCALAR_CONSTANT
                       ? add_number(builder, type, rational_to_float(node->value, type, MPFR_RNDN))
                       : add_operation(builder, type, node->kind, operands);
    }
    const char *result = names[nodes->len - 1];
    return reads ? result
                 : add_step(builder, "Expand",
                            NAMES(result, add_step(builder, "Shape", NAMES(input))));
}

static const char *add_activation(OnnxBuilder *builder, FloatType type,
                                  const Activation *activation, const char *input) {
    if (activation_named(activation->name) != activation)
        return add_formula(builder, type, activation->formula, input);
    const char *output = arena_printf(builder->arena, "%s_%s", input, activation->name);
    onnx_add_node(builder, capitalized(builder, activation->name), NAMES(input), NAMES(output));
    return output;
}

static const char *add_activations(OnnxBuilder *builder, FloatType type, const Layer *layer,
                                   const char *input) {
    if (layer->run_count == 1)
        return add_activation(builder, type, layer->runs[0].activation, input);
    Arena *arena = builder->arena;
    const char *split = arena_printf(arena, "%s_lengths", input);
    Onnx__TensorProto *lengths = onnx_add_initializer(builder, split, ONNX_TYPE(INT64),
                                                      &(int64_t){(int64_t)layer->run_count}, 1);
    lengths->n_int64_data = layer->run_count;
    lengths->int64_data = ARENA_NEW(arena, int64_t, layer->run_count);
    const char **parts = ARENA_NEW(arena, const char *, layer->run_count + 1);
    for (size_t i = 0; i < layer->run_count; i++) {
        lengths->int64_data[i] = (int64_t)layer->runs[i].count;
        parts[i] = arena_printf(arena, "%s_part%zu", input, i + 1);
    }
    onnx_add_integer(builder, onnx_add_node(builder, "Split", NAMES(input, split), parts), "axis",
                     1);
    for (size_t i = 0; i < layer->run_count; i++)
        parts[i] = add_activation(builder, type, layer->runs[i].activation, parts[i]);
    const char *output = arena_printf(arena, "%s_joined", input);
    onnx_add_integer(builder, onnx_add_node(builder, "Concat", parts, NAMES(output)), "axis", 1);
    return output;
}

// NULL unless every interval was chosen: a reader would take a default for the model's own.
static char *domain_text(const ExportOptions *options) {
    const Box *domain = options->domain;
    for (size_t i = 0; options->unbounded && i < domain->count; i++)
        if (options->unbounded[i])
            return NULL;
    GString *text = g_string_new("[");
    for (size_t i = 0; i < domain->count; i++) {
        g_string_append(text, i ? ", [" : "[");
        export_append_end(text, options, i, false);
        g_string_append(text, ", ");
        export_append_end(text, options, i, true);
        g_string_append_c(text, ']');
    }
    return g_string_free(g_string_append_c(text, ']'), FALSE);
}

GBytes *onnx_write(const Layers *layers, const ExportOptions *options) {
    g_autoptr(Arena) arena = arena_new();
    OnnxBuilder *builder = onnx_builder_new(arena, options->name, OPSET);
    g_autofree char *domain = domain_text(options);
    g_autofree char *claim = options->claim ? export_claim_text(options->claim) : NULL;
    if (domain)
        onnx_add_metadata(builder, ONNX_DOMAIN_KEY, domain);
    if (claim)
        onnx_add_metadata(builder, "nnc.claim", claim);

    const Layer *last = layers->layers + layers->count - 1;
    int type = element_type(options->type);
    onnx_add_value(builder, builder->inputs, "input", type,
                   (const int64_t[]){-1, (int64_t)layers->layers->map->columns}, 2);
    onnx_add_value(builder, builder->outputs, "output", type,
                   (const int64_t[]){-1, (int64_t)last->map->rows}, 2);
    const char *value = "input";
    for (size_t k = 1; k < layers->count; k++) {
        const char *sum = arena_printf(arena, "layer%zu", k);
        add_gemm(builder, layers->layers[k - 1].map, options->type, k, value, sum);
        value = add_activations(builder, options->type, layers->layers + k - 1, sum);
    }
    add_gemm(builder, last->map, options->type, layers->count, value, "output");
    return onnx_builder_pack(builder);
}
