// Reads by recursive descent, straight into linear forms and conditions.
#include "formats/vnnlib.h"

#include "numeric/decimal.h"
#include "support/diagnostics.h"

// A tensor of version 2.0, or a variable of 1.0, which has no axes.
typedef struct {
    uint32_t first; // among the inputs and outputs
    const GArray *axes;
} VnnlibTensor;

typedef struct {
    Arena *arena;
    Span token;                    // empty at the end
    size_t counts[2], declared[2]; // of inputs and of outputs
    const char **names;
    GHashTable *tensors;
    bool has_network;
    int depth;
    GError **error;
} VnnlibReader;

static const char *token_text(const VnnlibReader *reader) {
    return reader->token.source->text + reader->token.start;
}

static size_t token_length(const VnnlibReader *reader) {
    return reader->token.end - reader->token.start;
}

static void advance(VnnlibReader *reader) {
    const char *text = reader->token.source->text, *at = text + reader->token.end;
    for (at += strspn(at, " \t\r\n\f"); *at == ';'; at += strspn(at, " \t\r\n\f"))
        at += strcspn(at, "\r\n");
    size_t length = *at == '"' ? strcspn(at + 1, "\"\r\n") + 1 : strcspn(at, " \t\r\n\f()[],;\"");
    length += *at == '"' && at[length] == '"';
    reader->token.start = at - text;
    reader->token.end = MIN(reader->token.start + MAX(length, 1), reader->token.source->length);
}

static bool is(const VnnlibReader *reader, const char *word) {
    return token_length(reader) == strlen(word) && !memcmp(token_text(reader), word, strlen(word));
}

static bool take(VnnlibReader *reader, const char *word) {
    bool found = is(reader, word);
    if (found)
        advance(reader);
    return found;
}

static bool fail_expecting(const VnnlibReader *reader, const char *wanted) {
    return fail_at(reader->error, reader->token, "expected %s%s", wanted,
                   token_length(reader) ? "" : ", but the file ends");
}

static bool expect(VnnlibReader *reader, const char *word) {
    return take(reader, word) || fail_expecting(reader, arena_printf(reader->arena, "'%s'", word));
}

static bool enter(VnnlibReader *reader) {
    return ++reader->depth <= VNNLIB_MAX_NESTING ||
           fail_at(reader->error, reader->token, "brackets nest past the limit of %d levels",
                   VNNLIB_MAX_NESTING);
}

static bool leave(VnnlibReader *reader) {
    reader->depth--;
    return expect(reader, ")");
}

// Free it with g_free.
static char *read_name(VnnlibReader *reader) {
    if (!g_ascii_isalpha(*token_text(reader)) ||
        strspn(token_text(reader), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_") !=
            token_length(reader)) {
        fail_expecting(reader, "a name");
        return NULL;
    }
    char *name = g_strndup(token_text(reader), token_length(reader));
    advance(reader);
    return name;
}

// "[2, 3]" or "[]"
static bool read_indices(VnnlibReader *reader, GArray *indices) {
    if (!expect(reader, "["))
        return false;
    while (!take(reader, "]")) {
        if (indices->len > 0 && !take(reader, ","))
            return fail_expecting(reader, "',' or ']'");
        g_autofree char *digits = g_strndup(token_text(reader), token_length(reader));
        guint64 index = 0;
        if (!g_ascii_string_to_unsigned(digits, 10, 0, G_MAXINT32, &index, NULL))
            return fail_expecting(reader, "a whole number below 2^31");
        g_array_append_val(indices, index);
        advance(reader);
    }
    return true;
}

static bool read_variable(VnnlibReader *reader, LinearSum *sum) {
    Span span = reader->token;
    g_autofree char *name = read_name(reader);
    g_autoptr(GArray) indices = g_array_new(false, false, sizeof(guint64));
    if (!name || (is(reader, "[") && !read_indices(reader, indices)))
        return false;
    const VnnlibTensor *tensor = g_hash_table_lookup(reader->tensors, name);
    if (!tensor)
        return fail_at(reader->error, span, "'%.40s' is not declared", name);
    guint rank = tensor->axes ? tensor->axes->len : 0;
    if (indices->len != rank && (rank > 0 || indices->len > 1 || *(guint64 *)indices->data > 0))
        return fail_at(reader->error, span, "'%.40s' takes %u %s, not %u", name, rank,
                       rank == 1 ? "index" : "indices", indices->len);
    size_t place = 0;
    for (guint i = 0; i < rank; i++) {
        size_t length = g_array_index(tensor->axes, guint64, i);
        if (g_array_index(indices, guint64, i) >= length)
            return fail_at(reader->error, span, "index %u of '%.40s' must be below %zu", i + 1,
                           name, length);
        place = place * length + g_array_index(indices, guint64, i);
    }
    linear_sum_append(sum, tensor->first + place, EXACT_ONE);
    return true;
}

static bool is_short(const VnnlibReader *reader, Span span, LinearForm form) {
    for (uint32_t i = 0; i <= form.count; i++)
        if (fmpq_height_bits(i < form.count ? form.weights + i : form.bias) >
            VNNLIB_MAX_NUMBER_BITS)
            return fail_at(reader->error, span, "a number here is past the limit of %d bits",
                           VNNLIB_MAX_NUMBER_BITS);
    return true;
}

// sum = sum * other, or sum / other
static bool scale_by(const VnnlibReader *reader, Span span, LinearSum *sum, LinearForm other,
                     bool divides) {
    LinearForm form = linear_sum_normalize(sum);
    if (other.count > 0 && (divides || form.count > 0))
        return fail_at(reader->error, span,
                       "only linear terms are read; write this property with 'satisfies'");
    if (divides && fmpq_is_zero(other.bias))
        return fail_at(reader->error, span, "this divides by zero");
    g_auto(Rational) factor = RATIONAL_ZERO;
    g_auto(LinearSum) product = LINEAR_SUM_ZERO;
    (divides ? fmpq_inv : fmpq_set)(factor, other.count ? form.bias : other.bias);
    linear_sum_add(&product, factor, other.count ? other : form);
    LinearSum old = *sum;
    *sum = product;
    product = old;
    return is_short(reader, span, linear_sum_normalize(sum));
}

static bool read_term(VnnlibReader *reader, LinearSum *sum);

static bool read_operation(VnnlibReader *reader, LinearSum *sum) {
    Span span = reader->token;
    char sign = *token_text(reader);
    if (!take(reader, "+") && !take(reader, "-") && !take(reader, "*") && !take(reader, "/"))
        return fail_expecting(reader, "+, -, * or /");
    if (!read_term(reader, sum))
        return false;
    if (sign == '-' && is(reader, ")"))
        return scale_by(reader, span, sum, linear_form_constant(EXACT_MINUS_ONE), false);
    for (int factors = 0; !is(reader, ")");) {
        g_auto(LinearSum) next = LINEAR_SUM_ZERO;
        if (!read_term(reader, &next))
            return false;
        LinearForm form = linear_sum_normalize(&next);
        if (sign == '+' || sign == '-')
            linear_sum_add(sum, sign == '+' ? EXACT_ONE : EXACT_MINUS_ONE, form);
        else if (++factors > VNNLIB_MAX_NESTING)
            return fail_at(reader->error, span, "this is past the limit of %d factors",
                           VNNLIB_MAX_NESTING);
        else if (!scale_by(reader, span, sum, form, sign == '/'))
            return false;
        if (!is_short(reader, span, linear_form_constant(&sum->bias)))
            return false;
    }
    return true;
}

// Into a sum that is zero.
static bool read_term(VnnlibReader *reader, LinearSum *sum) {
    Span span = reader->token;
    if (take(reader, "("))
        return enter(reader) && read_operation(reader, sum) && leave(reader);
    if (g_ascii_isalpha(*token_text(reader)))
        return read_variable(reader, sum);
    if (!decimal_parse_exact(&sum->bias, token_text(reader), token_length(reader)))
        return fail_expecting(reader, "a number, a variable or '('");
    advance(reader);
    return is_short(reader, span, linear_form_constant(&sum->bias));
}

// Which of left < right, left == right and left > right a comparison allows.
enum { ALLOWS_BELOW = 1, ALLOWS_EQUAL = 2, ALLOWS_ABOVE = 4, ALLOWS_ALL = 7 };

static PropertyCondition compare(Arena *arena, LinearForm left, LinearForm right, int allowed) {
    bool equal = allowed & ALLOWS_EQUAL,
         both = !(allowed & ALLOWS_BELOW) == !(allowed & ALLOWS_ABOVE);
    PropertyCondition sides[2];
    size_t count = 0;
    if (both || allowed & ALLOWS_ABOVE)
        sides[count++] = property_compare(arena, left, right, !equal);
    if (both || allowed & ALLOWS_BELOW)
        sides[count++] = property_compare(arena, right, left, !equal);
    return property_join(arena, equal ? PROPERTY_ALL : PROPERTY_ANY, sides, count);
}

static int take_comparison(VnnlibReader *reader) {
    static const char *const signs[] = {"=", "<", "==", "<=", ">", "!=", ">="};
    for (int i = 0; i < ALLOWS_ALL; i++)
        if (take(reader, signs[i]))
            return i ? i : ALLOWS_EQUAL;
    return take(reader, "distinct") ? ALLOWS_BELOW | ALLOWS_ABOVE : 0;
}

static bool read_condition(VnnlibReader *reader, bool negated, PropertyCondition *condition);

static bool read_parts(VnnlibReader *reader, bool negated, PropertyCondition *condition) {
    if (take(reader, "not"))
        return read_condition(reader, !negated, condition);
    int allowed = take_comparison(reader);
    if (allowed) {
        g_auto(LinearSum) left = LINEAR_SUM_ZERO, right = LINEAR_SUM_ZERO;
        if (!read_term(reader, &left) || !read_term(reader, &right))
            return false;
        *condition =
            compare(reader->arena, linear_sum_normalize(&left), linear_sum_normalize(&right),
                    negated ? allowed ^ ALLOWS_ALL : allowed);
        return true;
    }
    bool all = take(reader, "and"), implies = !all && take(reader, "=>");
    if (!all && !implies && !take(reader, "or"))
        return fail_expecting(reader, "'and', 'or', 'not' or a comparison");
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(PropertyCondition));
    do {
        if (!read_condition(reader, negated != (implies && parts->len == 0), condition))
            return false;
        g_array_append_val(parts, *condition);
    } while (implies ? parts->len < 2 : !is(reader, ")"));
    *condition = property_join(reader->arena, all != negated ? PROPERTY_ALL : PROPERTY_ANY,
                               (const PropertyCondition *)parts->data, parts->len);
    return true;
}

static bool read_condition(VnnlibReader *reader, bool negated, PropertyCondition *condition) {
    return expect(reader, "(") && enter(reader) && read_parts(reader, negated, condition) &&
           leave(reader);
}

static const char *const SIDE_NAMES[] = {"input", "output"};

static bool declare(VnnlibReader *reader, Span span, const char *name, VnnlibTensor tensor) {
    if (g_hash_table_contains(reader->tensors, name))
        return fail_at(reader->error, span, "'%.40s' is declared twice", name);
    g_hash_table_insert(reader->tensors, arena_printf(reader->arena, "%s", name),
                        arena_copy(reader->arena, &tensor, 1, sizeof tensor));
    return take(reader, "Real") || take(reader, "real") || take(reader, "float16") ||
           take(reader, "bfloat16") || take(reader, "float32") || take(reader, "float64") ||
           fail_expecting(reader, "a type of real numbers, such as 'Real'");
}

static bool refuse_size(const VnnlibReader *reader, Span span, int side) {
    return fail_at(reader->error, span, "this does not fit the network, which has %zu %s%s",
                   reader->counts[side], SIDE_NAMES[side], reader->counts[side] == 1 ? "" : "s");
}

static bool read_constant(VnnlibReader *reader, bool as_function) {
    Span span = reader->token;
    g_autofree char *name = read_name(reader);
    if (!name || (as_function && !(expect(reader, "(") && expect(reader, ")"))))
        return false;
    int side = name[0] == 'Y';
    guint64 index = 0;
    if ((name[0] != 'X' && !side) || name[1] != '_' || reader->has_network ||
        !g_ascii_string_to_unsigned(name + 2, 10, 0, G_MAXUINT64, &index, NULL))
        return fail_at(reader->error, span,
                       "the variables of VNN-LIB 1.0 are X_0, X_1, ... for "
                       "the inputs, and Y_0, Y_1, ... for the outputs");
    if (index >= reader->counts[side])
        return refuse_size(reader, span, side);
    return declare(reader, span, name, (VnnlibTensor){side * reader->counts[0] + index, NULL});
}

static void name_entries(VnnlibReader *reader, const char *name, VnnlibTensor tensor, size_t size) {
    for (size_t i = 0; i < size; i++) {
        g_autoptr(GString) text = g_string_new(name);
        for (size_t axis = 0, inner = size; axis < tensor.axes->len; axis++) {
            size_t length = g_array_index(tensor.axes, guint64, axis);
            inner /= length;
            g_string_append_printf(text, "%c%zu", axis ? ',' : '[', i / inner % length);
        }
        reader->names[tensor.first + i] =
            arena_printf(reader->arena, "%s%s", text->str, tensor.axes->len ? "]" : "");
    }
}

static bool read_tensor(VnnlibReader *reader, int side) {
    enum { MOST_AXES = 32, LONGEST_NAME = 200 };
    Span span = reader->token;
    g_autofree char *name = read_name(reader);
    GArray *axes = arena_array(reader->arena, sizeof(guint64));
    VnnlibTensor tensor = {side * reader->counts[0] + reader->declared[side], axes};
    if (!name || !declare(reader, span, name, tensor) || !read_indices(reader, axes))
        return false;
    if (axes->len > MOST_AXES || strlen(name) > LONGEST_NAME)
        return fail_at(reader->error, span, "this is past the limit of %d axes or %d letters",
                       MOST_AXES, LONGEST_NAME);
    size_t size = 1;
    for (guint i = 0; i < axes->len && size <= reader->counts[side]; i++)
        size *= g_array_index(axes, guint64, i);
    reader->declared[side] += size;
    if (size == 0 || reader->declared[side] > reader->counts[side])
        return refuse_size(reader, span, side);
    name_entries(reader, name, tensor, size);
    bool named = *token_text(reader) == '"';
    if (named)
        advance(reader);
    if (named && size != reader->counts[side])
        return fail_at(reader->error, span,
                       "tensors are matched in the model's order, not by their ONNX names; "
                       "declare every %s in that order, without them",
                       SIDE_NAMES[side]);
    return true;
}

static bool read_network(VnnlibReader *reader) {
    Span span = reader->token;
    g_autofree char *name = read_name(reader);
    if (!name)
        return false;
    if (reader->has_network || g_hash_table_size(reader->tensors) > 0)
        return fail_at(reader->error, span, "only a property of one network is read");
    reader->has_network = true;
    while (take(reader, "(")) {
        int side = take(reader, "declare-output");
        if (is(reader, "declare-hidden"))
            return fail_at(reader->error, reader->token,
                           "only inputs and outputs are read; name this tensor as the output "
                           "instead, as in load(..., output = ...)");
        if (!side && !take(reader, "declare-input"))
            return fail_expecting(reader, "'declare-input' or 'declare-output'");
        if (!read_tensor(reader, side) || !expect(reader, ")"))
            return false;
    }
    for (int side = 0; side < 2; side++)
        if (reader->declared[side] != reader->counts[side])
            return refuse_size(reader, span, side);
    return true;
}

static bool read_command(VnnlibReader *reader, GArray *assertions) {
    if (take(reader, "assert")) {
        g_array_set_size(assertions, assertions->len + 1);
        return read_condition(reader, false,
                              &g_array_index(assertions, PropertyCondition, assertions->len - 1));
    }
    if (take(reader, "declare-const"))
        return read_constant(reader, false);
    if (take(reader, "declare-fun"))
        return read_constant(reader, true);
    if (take(reader, "declare-network"))
        return read_network(reader);
    if (take(reader, "vnnlib-version"))
        return take(reader, "<2.0>") || take(reader, "<1.0>") ||
               fail_expecting(reader, "the version <1.0> or <2.0>");
    if (!take(reader, "set-logic") && !take(reader, "set-info") && !take(reader, "check-sat") &&
        !take(reader, "get-model") && !take(reader, "exit"))
        return fail_expecting(reader, "'assert', 'declare-const' or 'declare-network'");
    while (token_length(reader) > 0 && !is(reader, ")") && !is(reader, "("))
        advance(reader);
    return true;
}

bool vnnlib_read(Arena *arena, const Source *source, size_t inputs, size_t outputs,
                 const Interval *sides, Vnnlib *result, GError **error) {
    VnnlibReader reader = {arena,
                           {source, 0, 0},
                           {inputs, outputs},
                           .names = ARENA_NEW(arena, const char *, inputs + outputs),
                           arena_hash_table(arena, g_str_hash, g_str_equal),
                           .error = error};
    g_autoptr(GArray) assertions = g_array_new(false, true, sizeof(PropertyCondition));
    for (advance(&reader); token_length(&reader) > 0;)
        if (!expect(&reader, "(") || !read_command(&reader, assertions) || !expect(&reader, ")"))
            return false;
    if (assertions->len == 0)
        return fail_expecting(&reader, "an assertion");
    for (size_t i = 0; !reader.has_network && i < inputs + outputs; i++)
        reader.names[i] =
            arena_printf(arena, "%c_%zu", "XY"[i >= inputs], i - (i >= inputs) * inputs);
    PropertyCondition unsafe = property_join(
        arena, PROPERTY_ALL, (const PropertyCondition *)assertions->data, assertions->len);
    *result = (Vnnlib){property_avoiding(arena, unsafe, inputs,
                                         sides ? sides : ARENA_NEW(arena, Interval, inputs), error),
                       reader.names};
    if (!result->property)
        g_prefix_error(error, "%s: ", source->name);
    return result->property != NULL;
}
