// Stored tensors: typed fields, raw bytes, or bytes in a file beside the model. A tensor's shape is
// believed only once that many numbers are found.
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "formats/binary.h"
#include "formats/onnx/tensor.h"

static const BinaryType STORED_TYPES[] = {
    [ONNX_TYPE(FLOAT)] = {BINARY_FLOAT, 4, false},
    [ONNX_TYPE(DOUBLE)] = {BINARY_FLOAT, 8, false},
    [ONNX_TYPE(FLOAT16)] = {BINARY_FLOAT, 2, false},
    [ONNX_TYPE(BFLOAT16)] = {BINARY_BRAIN_FLOAT, 2, false},
    [ONNX_TYPE(INT8)] = {BINARY_SIGNED, 1, false},
    [ONNX_TYPE(INT16)] = {BINARY_SIGNED, 2, false},
    [ONNX_TYPE(INT32)] = {BINARY_SIGNED, 4, false},
    [ONNX_TYPE(INT64)] = {BINARY_SIGNED, 8, false},
    [ONNX_TYPE(BOOL)] = {BINARY_UNSIGNED, 1, false},
    [ONNX_TYPE(UINT8)] = {BINARY_UNSIGNED, 1, false},
    [ONNX_TYPE(UINT16)] = {BINARY_UNSIGNED, 2, false},
    [ONNX_TYPE(UINT32)] = {BINARY_UNSIGNED, 4, false},
    [ONNX_TYPE(UINT64)] = {BINARY_UNSIGNED, 8, false},
};

bool type_is_number(int type) {
    return (size_t)type < G_N_ELEMENTS(STORED_TYPES) && STORED_TYPES[type].bytes;
}

IntegerRange type_range(int integer_type) {
    BinaryType type = STORED_TYPES[integer_type];
    double values = integer_type == ONNX_TYPE(BOOL) ? 2 : ldexp(1, 8 * (int)type.bytes);
    double low = type.kind == BINARY_SIGNED ? -values / 2 : 0;
    return (IntegerRange){low, low + values - 1};
}

static const char *external_entry(const Onnx__TensorProto *proto, const char *key) {
    for (size_t i = 0; i < proto->n_external_data; i++)
        if (g_strcmp0(proto->external_data[i]->key, key) == 0)
            return proto->external_data[i]->value;
    return NULL;
}

static bool climbs(const char *location) {
    g_auto(GStrv) steps = g_strsplit(location, "/", -1);
    return g_path_is_absolute(location) || g_strv_contains((const char *const *)steps, "..");
}

// The path of an external file, which must lie in the model's folder with links followed too.
static const char *external_path(OnnxReader *tracer, const Storage *storage, const char *location) {
    const char *shown = tracer_quote(tracer, location);
    if (!climbs(location)) {
        g_autofree char *path = g_build_filename(storage->folder, location, NULL);
        g_autofree char *folder = realpath(storage->folder, NULL);
        g_autofree char *real = folder ? realpath(path, NULL) : NULL;
        if (!real)
            return tracer_fail(tracer, ERROR_INPUT,
                               "its data should be in \"%s\" beside the model: %s", shown,
                               g_strerror(errno));
        g_autofree char *inside = g_build_filename(folder, "/", NULL);
        if (g_str_has_prefix(real, inside))
            return arena_printf(storage->files_arena, "%s", path);
    }
    return tracer_fail(tracer, ERROR_INPUT, "its data file \"%s\" is outside the model's folder",
                       shown);
}

static bool external_number(const Onnx__TensorProto *proto, const char *key, guint64 *number) {
    const char *text = external_entry(proto, key);
    return !text || g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT64, number, NULL);
}

static uint8_t *read_external(OnnxReader *tracer, const Storage *storage,
                              const Onnx__TensorProto *proto, size_t bytes) {
    const char *location = external_entry(proto, "location");
    guint64 offset = 0, length = bytes;
    if (!location || !external_number(proto, "offset", &offset) ||
        !external_number(proto, "length", &length) || length != bytes)
        return tracer_fail(tracer, ERROR_INPUT, "its external data does not match its shape");
    const char *path = external_path(tracer, storage, location);
    if (!path)
        return NULL;
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        offset + length > (guint64)status.st_size)
        return tracer_fail(tracer, ERROR_INPUT, "its data file \"%s\" is cut short",
                           tracer_quote(tracer, location));
    g_autofree uint8_t *data = g_malloc(bytes + 1);
    FILE *file = fopen(path, "rb");
    bool complete =
        file && fseeko(file, (off_t)offset, SEEK_SET) == 0 && fread(data, 1, bytes, file) == bytes;
    int failure = errno;
    if (file)
        (void)fclose(file);
    if (!complete)
        return tracer_fail(tracer, ERROR_INPUT, "cannot read its data file \"%s\": %s",
                           tracer_quote(tracer, location), g_strerror(failure));
    if (storage->files &&
        !g_ptr_array_find_with_equal_func(storage->files, path, g_str_equal, NULL))
        g_ptr_array_add(storage->files, (void *)path);
    return g_steal_pointer(&data);
}

// The length of the typed field that holds this tensor's numbers, and the number at `index`.
static size_t typed_field(const Onnx__TensorProto *proto, size_t index, double *number) {
#define FIELD(name, value) (*number = index < proto->n_##name ? (value) : 0, proto->n_##name)
    switch (proto->data_type) {
    case ONNX_TYPE(FLOAT):
        return FIELD(float_data, proto->float_data[index]);
    case ONNX_TYPE(DOUBLE):
        return FIELD(double_data, proto->double_data[index]);
    case ONNX_TYPE(INT64):
        return FIELD(int64_data, (double)proto->int64_data[index]);
    case ONNX_TYPE(UINT32):
    case ONNX_TYPE(UINT64):
        return FIELD(uint64_data, (double)proto->uint64_data[index]);
    default:
        return FIELD(int32_data, binary_value(STORED_TYPES[proto->data_type],
                                              (uint64_t)(int64_t)proto->int32_data[index]));
    }
#undef FIELD
}

const Tensor *tensor_decode(OnnxReader *tracer, const Storage *storage,
                            const Onnx__TensorProto *proto) {
    if (!type_is_number(proto->data_type))
        return tracer_fail(tracer, ERROR_INPUT, "its data type, number %d, is not supported",
                           proto->data_type);
    BinaryType type = STORED_TYPES[proto->data_type];
    TensorShape shape;
    if (!shape_from_integers(tracer, &shape, proto->dims, proto->n_dims))
        return NULL;
    size_t count = shape_span(&shape, 0, shape.rank);
    if (count > MODEL_MAX_CONSTANTS)
        return tracer_fail(tracer, ERROR_LIMIT, "its shape %s is past the limit of %d elements",
                           shape_show(tracer, &shape), MODEL_MAX_CONSTANTS);

    double unused = 0;
    const uint8_t *bytes = proto->raw_data.len ? proto->raw_data.data : NULL;
    g_autofree uint8_t *external = NULL;
    if (proto->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL) {
        external = read_external(tracer, storage, proto, count * type.bytes);
        bytes = external;
        if (!bytes)
            return NULL;
    } else if (bytes ? proto->raw_data.len != count * type.bytes
                     : typed_field(proto, 0, &unused) != count) {
        return tracer_fail(tracer, ERROR_INPUT, "it has the shape %s but holds %zu numbers",
                           shape_show(tracer, &shape),
                           bytes ? proto->raw_data.len / type.bytes
                                 : typed_field(proto, 0, &unused));
    }
    tracer->stored += count;
    Tensor *tensor = tensor_new(tracer, shape, proto->data_type, true);
    for (size_t i = 0; tensor && i < count; i++)
        if (bytes)
            tensor->numbers[i] = binary_value(type, binary_bits(type, bytes + i * type.bytes));
        else
            typed_field(proto, i, tensor->numbers + i);
    return tensor;
}

// An index is one number into the flattened tensor, or one for each axis. SIZE_MAX if it is
// outside.
static size_t sparse_place(const Tensor *tensor, const double *index, size_t width) {
    size_t place = 0;
    for (size_t axis = 0; axis < width; axis++) {
        size_t length = width == 1 ? tensor->count : tensor->shape.dims[axis];
        if (index[axis] < 0 || index[axis] >= (double)length)
            return SIZE_MAX;
        place = place * length + (size_t)index[axis];
    }
    return place;
}

const Tensor *tensor_decode_sparse(OnnxReader *tracer, const Storage *storage,
                                   const Onnx__SparseTensorProto *proto) {
    if (!proto->values || !proto->indices)
        return tracer_fail(tracer, ERROR_INPUT, "it is sparse, but lacks values or indices");
    const Tensor *values = tensor_decode(tracer, storage, proto->values);
    const Tensor *indices = tensor_decode(tracer, storage, proto->indices);
    TensorShape shape;
    if (!values || !indices || !shape_from_integers(tracer, &shape, proto->dims, proto->n_dims))
        return NULL;
    size_t width = indices->shape.rank == 2 ? MAX(shape.rank, 1) : 1;
    if (!type_is_integer(indices->type) || indices->count != values->count * width)
        return tracer_fail(tracer, ERROR_INPUT, "its indices don't match its values");
    Tensor *tensor = tensor_new(tracer, shape, values->type, true);
    for (size_t i = 0; tensor && i < values->count; i++) {
        size_t place = sparse_place(tensor, indices->numbers + i * width, width);
        if (place == SIZE_MAX || tensor->numbers[place] != 0)
            return tracer_fail(tracer, ERROR_INPUT, "an index is repeated, or outside its shape");
        tensor->numbers[place] = values->numbers[i];
    }
    return tensor;
}
