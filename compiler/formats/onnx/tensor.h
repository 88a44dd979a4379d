// The tensors of an ONNX graph while it is traced: constants hold numbers, and the others hold a
// form of the wiring for each element. A function that gives NULL has set the tracer's error, and
// one that is given NULL gives NULL.
#pragma once

#include "formats/model_limits.h"
#include "formats/onnx/builder.h"
#include "graph/wiring.h"

typedef struct {
    size_t rank;
    size_t dims[MODEL_MAX_RANK];
} TensorShape;

// Bit i stands for axis i.
typedef uint32_t AxisSet;

// From `first` up to `end`.
static inline AxisSet axes_from(size_t first, size_t end) {
    return first < end ? (1U << end) - (1U << first) : 0;
}

typedef struct {
    double low, high;
} IntegerRange;

typedef struct Tensor Tensor;
struct Tensor {
    TensorShape shape;
    size_t count;
    int type;        // an ONNX data type
    double *numbers; // exactly one of these two is set
    WiringForm *forms;
    IntegerRange range;   // of the forms, if the type is an integer
    bool whole;           // they are floats that were integers, and have that range
    bool partial;         // they may be undefined, where a runtime has NaN or an infinity
    bool masked;          // some stand for minus infinity
    bool narrowed;        // a Cast has just made it half floats
    const char *unknown;  // why only its shape is known, or NULL
    const Tensor *parent; // if set, each element is `formula` of the same element of that one
    const Expression *formula;
    const Tensor *nan_of;      // if set, it is all false, as the IsNaN of that tensor
    const Tensor *quotient[2]; // if set, it is NaN just where both of these are 0
};

typedef struct {
    Arena *arena;
    Wiring wiring;
    Activations *activations;
    Expressions *formulas;
    size_t products;
    size_t constants, values; // elements made so far
    size_t stored;            // numbers read from the files so far
    GArray *imputations;      // see missing.c
    bool reports_missing;     // an IsNaN does more than impute
    GError *error;            // the first failure
} OnnxReader;

// Sets the tracer's error unless it has one, and gives NULL.
void *tracer_fail(OnnxReader *tracer, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
void tracer_add_to_error(OnnxReader *tracer, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Fails if so many constants or weights are out of all proportion to what the files store.
bool tracer_check_growth(OnnxReader *tracer, double count, const char *what);
// Fails if so many more weights are too many.
bool tracer_check_weights(OnnxReader *tracer, double count);
// A name from the file, safe to print between double quotes.
const char *tracer_quote(OnnxReader *tracer, const char *name);
// Pays for `count` elements, or for as much work.
bool tracer_spend(OnnxReader *tracer, double count, bool constant);

// The product of the dimensions from `start` up to `end`, or SIZE_MAX if that is too large.
size_t shape_span(const TensorShape *shape, size_t start, size_t end);
const char *shape_show(OnnxReader *tracer, const TensorShape *shape);
bool shape_from_integers(OnnxReader *tracer, TensorShape *shape, const int64_t *dims, size_t rank);
// Row-major, in elements.
void shape_strides(const TensorShape *shape, int64_t *strides);

bool type_is_number(int type);
bool type_is_integer(int type);
IntegerRange type_range(int integer_type);
// The nearest number of that type; integers are cut toward zero.
double type_round(int type, double value);

Tensor *tensor_new(OnnxReader *tracer, TensorShape shape, int type, bool constant);
const Tensor *tensor_scalar(OnnxReader *tracer, int type, double value);
const Tensor *tensor_reshape(OnnxReader *tracer, const Tensor *tensor, TensorShape shape);
void tensor_copy(Tensor *to, size_t to_start, const Tensor *from, size_t from_start, size_t count);
// Element (i, j, ...) of the result is element start + i * strides[0] + j * strides[1] + ...
const Tensor *tensor_view(OnnxReader *tracer, const Tensor *tensor, TensorShape shape,
                          int64_t start, const int64_t *strides);
// `order` has the old axis for each new one.
const Tensor *tensor_transpose(OnnxReader *tracer, const Tensor *tensor, const size_t *order);
// Takes the shape `split`, is transposed by `order`, and takes the shape `joined`.
const Tensor *tensor_regroup(OnnxReader *tracer, const Tensor *tensor, TensorShape split,
                             const size_t *order, TensorShape joined);
// Widens `shape` by NumPy's rule so that `other` broadcasts to it.
bool shape_broadcast(OnnxReader *tracer, TensorShape *shape, const TensorShape *other);
const Tensor *tensor_expand(OnnxReader *tracer, const Tensor *tensor, TensorShape shape);
// With trailing dimensions of 1, so that its first axis meets `axis` of a tensor of rank `rank`.
const Tensor *tensor_align(OnnxReader *tracer, const Tensor *tensor, size_t axis, size_t rank);
// The same numbers, unrounded.
const Tensor *tensor_as_type(OnnxReader *tracer, const Tensor *tensor, int type);
const Tensor *tensor_as_integers(OnnxReader *tracer, const Tensor *tensor, int type,
                                 IntegerRange range);
bool tensor_is_finite(const Tensor *constant);
bool tensor_check_finite(OnnxReader *tracer, const Tensor *constant);
// A copy that holds forms and may be changed.
Tensor *tensor_as_forms(OnnxReader *tracer, const Tensor *tensor);
// The same with each form a neuron or a constant, for many readers to share.
Tensor *tensor_named(OnnxReader *tracer, const Tensor *tensor);
// As forms, broadcast to `shape`. They are named if that repeats them.
const Tensor *tensor_spread(OnnxReader *tracer, const Tensor *tensor, TensorShape shape);

// Where a model's tensors are stored.
typedef struct {
    const char *folder;
    GPtrArray *files; // external files that were read, or NULL
    Arena *files_arena;
} Storage;

const Tensor *tensor_decode(OnnxReader *tracer, const Storage *storage,
                            const Onnx__TensorProto *proto);
const Tensor *tensor_decode_sparse(OnnxReader *tracer, const Storage *storage,
                                   const Onnx__SparseTensorProto *proto);
