// After its comments a .nnet file has seven lines of header (counts, layer widths, an unused flag,
// the inputs' minima and maxima, means, ranges), then each layer's rows of weights and its biases.
#include <math.h>
#include <string.h>

#include "formats/model_limits.h"
#include "formats/nnet/nnet.h"
#include "graph/operation.h"
#include "numeric/decimal.h"
#include "support/diagnostics.h"

static const char SEPARATORS[] = ", \t";

typedef struct {
    Graphs *graphs;
    Arena *scratch;
    Span line;   // the present one
    size_t rest; // where its unread part starts
    GPtrArray *chain;
    GError **error;
} Reader;

typedef struct {
    Span line;
    size_t count;
    const fmpq *values;
    const bool *open; // of limits: which are infinite
} Numbers;

static bool next_field(Reader *reader, Span *field) {
    const char *text = reader->line.source->text;
    size_t start = reader->rest + strspn(text + reader->rest, SEPARATORS), end = start;
    while (end < reader->line.end && !memchr(SEPARATORS, text[end], sizeof SEPARATORS - 1))
        end++;
    *field = (Span){reader->line.source, start, end};
    reader->rest = end;
    return end > start;
}

// Moves to the next line that is neither empty nor a comment.
static bool next_line(Reader *reader) {
    const Source *source = reader->line.source;
    for (size_t start = reader->line.end; start < source->length; start = reader->line.end) {
        start += strspn(source->text + start, "\r\n");
        size_t end = start;
        while (end < source->length && source->text[end] != '\n' && source->text[end] != '\r')
            end++;
        reader->line = (Span){source, start, end};
        reader->rest = start + strspn(source->text + start, SEPARATORS);
        if (reader->rest < end && strncmp(source->text + reader->rest, "//", 2) != 0)
            return true;
    }
    return false;
}

static bool parse_field(Reader *reader, Span field, fmpq *value) {
    return decimal_parse_exact(value, field.source->text + field.start, field.end - field.start) ||
           fail_at(reader->error, field, "this is not a finite number");
}

static bool is_infinity(Span field, double infinity) {
    const char *text = field.source->text + field.start;
    double value;
    return g_ascii_isalpha(field.source->text[field.end - 1]) &&
           decimal_parse(&value, text, field.end - field.start, FLOAT_F64) && value == infinity;
}

// `infinity` is the one that the line may hold, or 0.
static bool read_line(Reader *reader, Arena *arena, const char *what, double infinity,
                      Numbers *numbers) {
    if (!next_line(reader))
        return fail_at(reader->error,
                       (Span){reader->line.source, reader->line.end, reader->line.end},
                       "the file ends before %s", what);
    size_t start = reader->rest, count = 0;
    Span field;
    while (next_field(reader, &field))
        count++;
    if (count > MODEL_MAX_VALUES)
        return fail_at(reader->error, reader->line, "this line is past the limit of %d numbers",
                       MODEL_MAX_VALUES);
    fmpq *values = arena_rationals(arena, count);
    bool *open = infinity != 0 ? ARENA_NEW(arena, bool, count) : NULL;
    *numbers = (Numbers){reader->line, count, values, open};
    reader->rest = start;
    for (size_t i = 0; next_field(reader, &field); i++)
        if (open && is_infinity(field, infinity))
            open[i] = true;
        else if (!parse_field(reader, field, values + i))
            return false;
    return true;
}

static bool read_numbers(Reader *reader, Arena *arena, const char *what, Numbers *numbers) {
    return read_line(reader, arena, what, 0, numbers);
}

static bool count_at(Reader *reader, Numbers numbers, size_t index, size_t *count) {
    if (index >= numbers.count)
        return fail_at(reader->error, numbers.line, "this line has only %zu numbers",
                       numbers.count);
    const fmpq *value = numbers.values + index;
    if (!fmpz_is_one(fmpq_denref(value)) || fmpq_sgn(value) <= 0 ||
        fmpq_cmp_ui(value, MODEL_MAX_VALUES) > 0)
        return fail_at(reader->error, numbers.line,
                       "number %zu on this line should be a count from 1 to the limit of %d",
                       index + 1, MODEL_MAX_VALUES);
    *count = fmpz_get_ui(fmpq_numref(value));
    return true;
}

static void append(Reader *reader, const Graph *part) {
    g_ptr_array_add(reader->chain, (void *)part);
}

static bool read_layer(Reader *reader, size_t layer, size_t rows, size_t columns) {
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GArray) weights = g_array_new(FALSE, FALSE, sizeof(Numbers));
    const char *what = arena_printf(arena, "the weights and biases of layer %zu", layer);
    for (size_t row = 0; row < rows; row++) {
        Numbers numbers;
        if (!read_numbers(reader, arena, what, &numbers))
            return false;
        if (numbers.count != columns)
            return fail_at(reader->error, numbers.line,
                           "row %zu of layer %zu has %zu weights, but the header says %zu", row + 1,
                           layer, numbers.count, columns);
        g_array_append_val(weights, numbers);
    }
    g_autoptr(AffineBuilder) builder = affine_builder_new(columns);
    Numbers biases = {0};
    for (size_t row = 0; row < rows; row++, biases.values++, biases.count--) {
        if (biases.count == 0 && !read_numbers(reader, arena, what, &biases))
            return false;
        if (biases.count != 1 && biases.count != rows - row)
            return fail_at(reader->error, biases.line,
                           "a bias of layer %zu should be here, but this line has %zu numbers",
                           layer, biases.count);
        for (size_t column = 0; column < columns; column++)
            affine_builder_add(builder, column,
                               g_array_index(weights, Numbers, row).values + column);
        affine_builder_end_row(builder, biases.values);
    }
    Arena *home = graphs_arena(reader->graphs);
    append(reader,
           graph_affine(reader->graphs, affine_builder_finish(g_steal_pointer(&builder), home)));
    return true;
}

typedef struct {
    size_t depth, inputs, outputs;
    Numbers widths, low, high, means, ranges;
    bool clipped, scaled;
} Header;

static bool is_lone_zero(Numbers numbers) {
    return numbers.count == 1 && fmpq_is_zero(numbers.values) && !(numbers.open && *numbers.open);
}

static bool check_limits(Reader *reader, const Header *header) {
    for (size_t i = 0; i < 2; i++) {
        Numbers limits = i ? header->high : header->low;
        if (limits.count != header->inputs)
            return fail_at(reader->error, limits.line, "expected a limit for each of %zu inputs",
                           header->inputs);
    }
    for (size_t i = 0; i < header->inputs; i++)
        if (!header->low.open[i] && !header->high.open[i] &&
            fmpq_cmp(header->low.values + i, header->high.values + i) > 0)
            return fail_at(reader->error, header->high.line,
                           "the maximum of input %zu is below its minimum", i + 1);
    return true;
}

// The last mean and range are for all outputs; some files have one for each output.
static bool check_scaling(Reader *reader, const Header *header) {
    for (size_t i = 0; i < 2; i++) {
        Numbers list = i ? header->ranges : header->means;
        if (list.count != header->inputs + 1 && list.count != header->inputs + header->outputs)
            return fail_at(reader->error, list.line,
                           "expected a number for each of %zu inputs, and one for the outputs",
                           header->inputs);
    }
    for (size_t i = 0; i < header->inputs; i++)
        if (fmpq_is_zero(header->ranges.values + i))
            return fail_at(reader->error, header->ranges.line, "the range of input %zu is zero",
                           i + 1);
    return true;
}

static bool read_header(Reader *reader, bool raw, Header *header) {
    Arena *kept = graphs_arena(reader->graphs);
    Numbers counts, flag;
    size_t first = 0, last = 0;
    if (!read_numbers(reader, reader->scratch, "its header", &counts) ||
        !count_at(reader, counts, 0, &header->depth) ||
        !count_at(reader, counts, 1, &header->inputs) ||
        !count_at(reader, counts, 2, &header->outputs) ||
        !read_numbers(reader, reader->scratch, "the layers' widths", &header->widths) ||
        !count_at(reader, header->widths, 0, &first) ||
        !count_at(reader, header->widths, header->depth, &last))
        return false;
    if (first != header->inputs || last != header->outputs)
        return fail_at(reader->error, header->widths.line,
                       "these widths go from %zu to %zu, but the line before says %zu to %zu",
                       first, last, header->inputs, header->outputs);
    if (!read_numbers(reader, reader->scratch, "the unused flag", &flag) ||
        !read_line(reader, kept, "the inputs' minima", -INFINITY, &header->low) ||
        !read_line(reader, kept, "the inputs' maxima", INFINITY, &header->high) ||
        !read_numbers(reader, reader->scratch, "the means", &header->means) ||
        !read_numbers(reader, reader->scratch, "the ranges", &header->ranges))
        return false;
    header->clipped = !raw && !(is_lone_zero(header->low) && is_lone_zero(header->high));
    header->scaled = !raw && !(is_lone_zero(header->means) && is_lone_zero(header->ranges));
    return (!header->clipped || check_limits(reader, header)) &&
           (!header->scaled || check_scaling(reader, header));
}

static void append_clipping(Reader *reader, const Header *header) {
    Operation *clamps = ARENA_NEW(reader->scratch, Operation, header->inputs);
    const fmpq one = {1, 1};
    for (size_t i = 0; i < header->inputs; i++) {
        const fmpq *low = header->low.open[i] ? NULL : header->low.values + i;
        const fmpq *high = header->high.open[i] ? NULL : header->high.values + i;
        clamps[i] = low || high ? (Operation){OPERATION_CLAMP, .low = low, .high = high}
                                : (Operation){OPERATION_LEAKY, .slope = &one};
    }
    append(reader, operation_layer(reader->graphs, clamps, header->inputs));
}

// Where only some inputs have two finite limits, each of those passes a part with that domain.
static void append_partial_domain(Reader *reader, const Header *header, const char *name) {
    Arena *arena = graphs_arena(reader->graphs);
    const Graph *wire = graph_affine(reader->graphs, affine_diagonal(arena, 1, NULL, NULL));
    const Graph **wires = ARENA_NEW(reader->scratch, const Graph *, header->inputs);
    for (size_t i = 0; i < header->inputs; i++) {
        wires[i] = wire;
        if (header->low.open[i] || header->high.open[i])
            continue;
        const Box *limits = box_between(arena, 1, header->low.values + i, header->high.values + i);
        const Label label = {.name = name, .domain = limits};
        wires[i] = graph_label(reader->graphs, wire, arena_copy(arena, &label, 1, sizeof label));
    }
    append(reader, graph_combine(reader->graphs, GRAPH_PARALLEL, wires, header->inputs));
}

static void append_diagonal(Reader *reader, size_t count, const fmpq *scales, const fmpq *shifts) {
    append(reader, graph_affine(reader->graphs, affine_diagonal(graphs_arena(reader->graphs), count,
                                                                scales, shifts)));
}

// (x - mean) / range for the inputs, in two steps, and y * range + mean for the outputs.
static void append_scaling(Reader *reader, const Header *header, bool outputs) {
    size_t count = outputs ? header->outputs : header->inputs;
    fmpq *scales = arena_rationals(reader->scratch, 2 * count), *shifts = scales + count;
    for (size_t i = 0; i < count; i++) {
        size_t index = outputs ? header->inputs + i : i;
        fmpq_set(scales + i, header->ranges.values + MIN(index, header->ranges.count - 1));
        fmpq_set(shifts + i, header->means.values + MIN(index, header->means.count - 1));
        if (outputs)
            continue;
        fmpq_inv(scales + i, scales + i);
        fmpq_neg(shifts + i, shifts + i);
    }
    if (!outputs)
        append_diagonal(reader, count, NULL, shifts);
    append_diagonal(reader, count, scales, outputs ? shifts : NULL);
}

static bool read_layers(Reader *reader, const Header *header) {
    size_t columns = header->inputs, weights = 0;
    for (size_t layer = 1; layer <= header->depth; layer++) {
        size_t rows = 0;
        if (!count_at(reader, header->widths, layer, &rows))
            return false;
        weights += rows * columns;
        if (weights > MODEL_MAX_WEIGHTS)
            return fail_at(reader->error, header->widths.line,
                           "these layers are past the limit of %d weights", MODEL_MAX_WEIGHTS);
        if (!read_layer(reader, layer, rows, columns))
            return false;
        if (layer < header->depth)
            append(reader, graph_activation(reader->graphs, ACTIVATION_RELU, rows));
        columns = rows;
    }
    return !next_line(reader) ||
           fail_at(reader->error, reader->line, "this line comes after the last layer");
}

const Graph *nnet_read(Graphs *graphs, const Source *source, bool raw, Label *label,
                       GError **error) {
    if (memchr(source->text, 0, source->length)) {
        fail_at(error, (Span){source, 0, 0}, "this is not UTF-8 text; is it UTF-16, or binary?");
        return NULL;
    }
    g_autoptr(Arena) scratch = arena_new();
    Reader reader = {graphs, scratch, {source, 0, 0}, 0, arena_pointer_array(scratch), error};
    Header header = {0};
    if (!read_header(&reader, raw, &header))
        return NULL;
    size_t open = 0;
    for (size_t i = 0; header.clipped && i < header.inputs; i++)
        open += header.low.open[i] + header.high.open[i];
    if (header.clipped && open == 0) {
        label->domain =
            box_between(graphs_arena(graphs), header.inputs, header.low.values, header.high.values);
    } else if (header.clipped && open < 2 * header.inputs) {
        append_partial_domain(&reader, &header, label->name);
    }
    if (header.clipped && open < 2 * header.inputs)
        append_clipping(&reader, &header);
    if (header.scaled)
        append_scaling(&reader, &header, false);
    if (!read_layers(&reader, &header))
        return NULL;
    if (header.scaled)
        append_scaling(&reader, &header, true);
    return graph_combine(graphs, GRAPH_COMPOSE, (const Graph **)reader.chain->pdata,
                         reader.chain->len);
}
