#include "support/onnx_text.h"

#include <string.h>

#include "formats/binary.h"
#include "formats/onnx/builder.h"

#define ATTRIBUTE(name) ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##name

static char **split(Arena *arena, const char *text, const char *separators) {
    g_auto(GStrv) pieces = g_strsplit_set(text, separators, -1);
    char **kept = ARENA_NEW(arena, char *, g_strv_length(pieces) + 1);
    for (size_t i = 0, count = 0; pieces[i]; i++)
        if (*pieces[i])
            kept[count++] = arena_printf(arena, "%s", pieces[i]);
    return kept;
}

static int64_t *integers(Arena *arena, char **words, size_t *count) {
    *count = g_strv_length(words);
    int64_t *values = ARENA_NEW(arena, int64_t, *count);
    for (size_t i = 0; i < *count; i++)
        values[i] = g_ascii_strtoll(words[i], NULL, 0);
    return values;
}

static float *floats(Arena *arena, char **words, size_t *count) {
    *count = g_strv_length(words);
    float *values = ARENA_NEW(arena, float, *count);
    for (size_t i = 0; i < *count; i++)
        values[i] = (float)g_ascii_strtod(words[i], NULL);
    return values;
}

static void place_outside(Arena *arena, Onnx__TensorProto *tensor, char **words) {
    tensor->has_data_location = true;
    tensor->data_location = ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL;
    tensor->n_external_data = 2;
    tensor->external_data = ARENA_NEW(arena, Onnx__StringStringEntryProto *, 2);
    for (size_t i = 0; i < 2; i++) {
        Onnx__StringStringEntryProto entry = ONNX__STRING_STRING_ENTRY_PROTO__INIT;
        entry.key = i ? "offset" : "location";
        entry.value = words[i];
        tensor->external_data[i] = arena_copy(arena, &entry, 1, sizeof entry);
    }
}

static void fill(Arena *arena, Onnx__TensorProto *tensor, const char *kind, char **words) {
    size_t count = g_strv_length(words);
    if (g_str_equal(kind, "float")) {
        tensor->float_data = floats(arena, words, &tensor->n_float_data);
    } else if (g_str_equal(kind, "int")) {
        tensor->data_type = ONNX_TYPE(INT64);
        tensor->int64_data = integers(arena, words, &tensor->n_int64_data);
    } else if (g_str_equal(kind, "double")) {
        tensor->data_type = ONNX_TYPE(DOUBLE);
        tensor->double_data = ARENA_NEW(arena, double, count);
        for (size_t i = 0; i < count; i++)
            tensor->double_data[tensor->n_double_data++] = g_ascii_strtod(words[i], NULL);
    } else if (g_str_equal(kind, "half")) {
        tensor->data_type = ONNX_TYPE(FLOAT16);
        tensor->int32_data = ARENA_NEW(arena, int32_t, count);
        for (size_t i = 0; i < count; i++)
            tensor->int32_data[tensor->n_int32_data++] = (int)g_ascii_strtoll(words[i], NULL, 0);
    } else if (g_str_equal(kind, "raw")) {
        const float *values = floats(arena, words, &count);
        tensor->has_raw_data = true;
        tensor->raw_data = (ProtobufCBinaryData){4 * count, ARENA_NEW(arena, uint8_t, 4 * count)};
        for (size_t i = 0; i < count; i++)
            binary_store(tensor->raw_data.data + 4 * i, FLOAT_F32, values[i]);
    } else {
        place_outside(arena, tensor, words);
    }
}

static void add_attribute(OnnxBuilder *builder, Onnx__NodeProto *node, const char *text) {
    char **words = split(builder->arena, text, "=[],"), *value = words[1];
    bool list = strchr(text, '['), real = strchr(text, '.');
    Onnx__AttributeProto *attribute = onnx_add_attribute(builder, node, words[0], ATTRIBUTE(INTS));
    if (*value == '@') {
        attribute->type = ATTRIBUTE(TENSOR);
        attribute->t =
            g_ptr_array_steal_index(builder->initializers, builder->initializers->len - 1);
    } else if (g_ascii_isalpha(*value)) {
        attribute->type = ATTRIBUTE(STRING);
        attribute->has_s = true;
        attribute->s = (ProtobufCBinaryData){strlen(value), (uint8_t *)value};
    } else if (list && real) {
        attribute->type = ATTRIBUTE(FLOATS);
        attribute->floats = floats(builder->arena, words + 1, &attribute->n_floats);
    } else if (list) {
        attribute->ints = integers(builder->arena, words + 1, &attribute->n_ints);
    } else {
        attribute->type = real ? ATTRIBUTE(FLOAT) : ATTRIBUTE(INT);
        *(real ? &attribute->has_f : &attribute->has_i) = true;
        attribute->f = (float)g_ascii_strtod(value, NULL);
        attribute->i = g_ascii_strtoll(value, NULL, 10);
    }
}

static void add_node(OnnxBuilder *builder, char **words) {
    const char **inputs = ARENA_NEW(builder->arena, const char *, g_strv_length(words));
    char **rest = words + 3;
    for (size_t count = 0; *rest && !strchr(*rest, '='); rest++)
        inputs[count++] = g_str_equal(*rest, "_") ? "" : *rest;
    bool classical = g_str_has_prefix(words[2], "ml.");
    Onnx__NodeProto *node = onnx_add_node(builder, words[2] + (classical ? 3 : 0), inputs,
                                          (const char **)split(builder->arena, words[0], ","));
    node->domain = classical ? "ai.onnx.ml" : NULL;
    for (; *rest; rest++)
        add_attribute(builder, node, *rest);
}

static int type_named(const char *name) {
    g_autofree char *upper = g_ascii_strup(name, -1);
    return protobuf_c_enum_descriptor_get_value_by_name(&onnx__tensor_proto__data_type__descriptor,
                                                        upper)
        ->value;
}

static void add_statement(OnnxBuilder *builder, char **words) {
    Arena *arena = builder->arena;
    size_t rank = 0;
    if (g_str_equal(words[1], "=")) {
        add_node(builder, words);
    } else if (g_str_equal(words[0], "opset")) {
        ((Onnx__OperatorSetIdProto *)builder->opsets->pdata[0])->version =
            *integers(arena, words + 1, &rank);
    } else if (g_str_equal(words[0], "output")) {
        for (char **name = words + 1; *name; name++)
            onnx_add_value(builder, builder->outputs, *name, ONNX_TYPE(FLOAT), NULL, 0);
    } else {
        const int64_t *dims = integers(arena, split(arena, words[2], "[],"), &rank);
        if (g_str_equal(words[0], "input"))
            onnx_add_value(builder, builder->inputs, words[1],
                           words[3] ? type_named(words[3]) : ONNX_TYPE(FLOAT), dims, rank);
        else
            fill(arena, onnx_add_initializer(builder, words[1], ONNX_TYPE(FLOAT), dims, rank),
                 words[0], words + 3);
    }
}

GBytes *onnx_from_text(const char *text) {
    g_autoptr(Arena) arena = arena_new();
    OnnxBuilder *builder = onnx_builder_new(arena, "test", 13);
    onnx_add_opset(builder, "ai.onnx.ml", 1);
    for (char **statement = split(arena, text, ";"); *statement; statement++)
        add_statement(builder, split(arena, *statement, " "));
    return onnx_builder_pack(builder);
}
