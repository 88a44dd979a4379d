// Einsum, as one stack of matrix products for each operand after the first. Letters and the axes
// under "..." are numbered, so that a set of them is a word of bits.
#include "formats/onnx/operators.h"

enum { LETTERS = 52 };
G_STATIC_ASSERT(LETTERS + MODEL_MAX_RANK <= 64);

typedef uint64_t LetterSet;

typedef struct {
    size_t count;
    uint8_t letters[MODEL_MAX_RANK];
} Subscripts;

typedef struct {
    Subscripts subscripts;
    const Tensor *tensor;
} EinsumFactor;

static LetterSet set_of(const Subscripts *subscripts) {
    LetterSet set = 0;
    for (size_t i = 0; i < subscripts->count; i++)
        set |= 1ULL << subscripts->letters[i];
    return set;
}

static bool append_letter(Subscripts *subscripts, size_t letter) {
    if (subscripts->count == MODEL_MAX_RANK)
        return false;
    subscripts->letters[subscripts->count++] = letter;
    return true;
}

// In the order of their numbers.
static bool append_set(Subscripts *subscripts, LetterSet set) {
    for (size_t letter = 0; letter < 64; letter++)
        if (set >> letter & 1 && !append_letter(subscripts, letter))
            return false;
    return true;
}

// "..." stands for `dots` axes, which are numbered so that the last ones meet.
static bool parse_subscripts(const char *text, size_t dots, Subscripts *subscripts) {
    *subscripts = (Subscripts){0};
    for (bool dotted = false; *text; text++) {
        if (g_ascii_isalpha(*text)) {
            if (!append_letter(subscripts, g_ascii_isupper(*text) ? *text - 'A' : *text - 'a' + 26))
                return false;
        } else if (!dotted && g_str_has_prefix(text, "...") && dots <= MODEL_MAX_RANK) {
            dotted = true;
            text += 2;
            if (!append_set(subscripts, dots ? ~0ULL << (64 - dots) : 0))
                return false;
        } else {
            return false;
        }
    }
    return true;
}

static bool parse_equation(const OnnxCall *call, EinsumFactor *factors, Subscripts *result) {
    g_auto(GStrv) words = g_strsplit(call_text(call, "equation", ""), " ", -1);
    g_autofree char *equation = g_strjoinv("", words);
    char *arrow = strstr(equation, "->");
    if (arrow)
        *arrow = '\0';
    g_auto(GStrv) terms = g_strsplit(equation, ",", -1);
    if (MAX(g_strv_length(terms), 1) != call->input_count)
        return false;
    LetterSet seen = 0, repeated = 0, named = (1ULL << LETTERS) - 1;
    for (size_t i = 0; i < call->input_count; i++) {
        const char *term = terms[i] ? terms[i] : "";
        Subscripts *own = &factors[i].subscripts;
        size_t rank = call->inputs[i]->shape.rank;
        factors[i].tensor = call->inputs[i];
        if (!parse_subscripts(term, rank + strlen("...") - strlen(term), own) || own->count != rank)
            return false;
        for (size_t axis = 0; axis < rank; axis++) {
            repeated |= seen & 1ULL << own->letters[axis];
            seen |= 1ULL << own->letters[axis];
        }
    }
    *result = (Subscripts){0};
    if (!arrow)
        return append_set(result, seen & ~named) && append_set(result, seen & named & ~repeated);
    return parse_subscripts(arrow + 2, __builtin_popcountll(seen & ~named), result) &&
           (size_t)__builtin_popcountll(set_of(result) & seen) == result->count;
}

// With these axes, at their full `lengths`. A repeated letter takes the diagonal, and the letters
// that are left out are summed.
static const Tensor *arranged(OnnxReader *tracer, EinsumFactor factor, Subscripts wanted,
                              const size_t *lengths) {
    if (!factor.tensor)
        return NULL;
    size_t kept = wanted.count;
    append_set(&wanted, set_of(&factor.subscripts) & ~set_of(&wanted));
    int64_t own[MODEL_MAX_RANK], strides[MODEL_MAX_RANK] = {0};
    shape_strides(&factor.tensor->shape, own);
    TensorShape shape = {.rank = wanted.count};
    for (size_t axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = lengths[wanted.letters[axis]];
        for (size_t i = 0; i < factor.subscripts.count; i++)
            if (factor.subscripts.letters[i] == wanted.letters[axis] &&
                factor.tensor->shape.dims[i] > 1)
                strides[axis] += own[i];
    }
    const Tensor *view = tensor_view(tracer, factor.tensor, shape, 0, strides);
    if (kept < shape.rank)
        view = tensor_reduce(tracer, SCALAR_ADD, view, axes_from(kept, shape.rank));
    shape.rank = kept;
    return tensor_reshape(tracer, view, shape);
}

// Of rank 3, with an axis for each set.
static const Tensor *as_stack(OnnxReader *tracer, EinsumFactor factor, const LetterSet sets[3],
                              const size_t *lengths) {
    Subscripts order = {0};
    TensorShape shape = {3, {1, 1, 1}};
    for (size_t axis = 0; axis < 3; axis++) {
        size_t start = order.count;
        append_set(&order, sets[axis]);
        for (size_t i = start; i < order.count; i++)
            shape.dims[axis] *= lengths[order.letters[i]];
    }
    return tensor_reshape(tracer, arranged(tracer, factor, order, lengths), shape);
}

// Only the letters that are needed `later` stay.
static EinsumFactor contract(OnnxReader *tracer, EinsumFactor a, EinsumFactor b, LetterSet later,
                             const size_t *lengths) {
    LetterSet left = set_of(&a.subscripts), right = set_of(&b.subscripts);
    LetterSet stack = left & right & later, inner = left & right & ~later;
    LetterSet rows = left & ~right & later, columns = right & ~left & later;
    EinsumFactor product = {0};
    if (!append_set(&product.subscripts, stack) || !append_set(&product.subscripts, rows) ||
        !append_set(&product.subscripts, columns)) {
        tracer_fail(tracer, ERROR_LIMIT, "a product is past the limit of rank %d", MODEL_MAX_RANK);
        return product;
    }
    TensorShape shape = {.rank = product.subscripts.count};
    for (size_t axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = lengths[product.subscripts.letters[axis]];
    const Tensor *first = as_stack(tracer, a, (LetterSet[]){stack, rows, inner}, lengths);
    const Tensor *second = as_stack(tracer, b, (LetterSet[]){stack, inner, columns}, lengths);
    product.tensor = tensor_reshape(tracer, tensor_multiply_stacks(tracer, first, second), shape);
    return product;
}

static bool measure_letters(const OnnxCall *call, const EinsumFactor *factors, size_t *lengths) {
    for (size_t i = 0; i < call->input_count; i++) {
        for (size_t axis = 0; axis < factors[i].subscripts.count; axis++) {
            size_t *length = lengths + factors[i].subscripts.letters[axis];
            size_t own = factors[i].tensor->shape.dims[axis];
            if (!own || (own > 1 && *length > 1 && own != *length))
                return tracer_fail(call->tracer, ERROR_INPUT,
                                   "the shapes of its inputs don't fit its equation");
            *length = MAX(*length, own);
        }
    }
    return true;
}

static void declare_lane(const OnnxCall *call, const EinsumFactor *factors, size_t letter,
                         size_t output) {
    Lane lane = {.outputs = {LANE_AXIS(output)}, .broadcasts = true};
    for (size_t i = 0; i < call->input_count; i++) {
        for (size_t axis = 0; axis < factors[i].subscripts.count; axis++) {
            if (factors[i].subscripts.letters[axis] != letter)
                continue;
            if (i >= LANE_INPUTS || lane.inputs[i])
                return;
            lane.inputs[i] = LANE_AXIS(axis);
        }
    }
    call_lane(call, lane);
}

const Tensor *onnx_einsum(const OnnxCall *call) {
    size_t count = call->input_count, lengths[64] = {0};
    g_autofree EinsumFactor *factors = g_new0(EinsumFactor, count);
    Subscripts result;
    if (!parse_equation(call, factors, &result))
        return tracer_fail(call->tracer, ERROR_INPUT, "its equation \"%s\" does not fit its inputs",
                           tracer_quote(call->tracer, call_text(call, "equation", "")));
    if (!measure_letters(call, factors, lengths))
        return NULL;
    for (size_t axis = 0; axis < result.count; axis++)
        declare_lane(call, factors, result.letters[axis], axis);
    g_autofree LetterSet *later = g_new(LetterSet, count);
    later[count - 1] = set_of(&result);
    for (size_t i = count - 1; i > 0; i--)
        later[i - 1] = later[i] | set_of(&factors[i].subscripts);
    EinsumFactor product = factors[0];
    for (size_t i = 1; i < count; i++)
        product = contract(call->tracer, product, factors[i], later[i], lengths);
    return arranged(call->tracer, product, result, lengths);
}
