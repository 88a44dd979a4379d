// `affine(W, b)`. A matrix from generators stays one formula in its row and column, unless that
// needs their numbers; then, like a literal one, it is written out.
#include "elaborate/coerce.h"
#include "elaborate/describe.h"
#include "elaborate/lists.h"
#include "elaborate/networks.h"
#include "elaborate/obligation.h"

static List *as_row(Evaluator *ev, Value row, Span span) {
    if (row.kind != VALUE_NUMBER)
        return as_list(ev, operand_inside(row, span));
    fail_here(ev, span, "the weights are a list of rows, one for each output: [[a, b], [c, d]]");
    return NULL;
}

static Span row_span(Operand weights, size_t row) {
    return weights.node && weights.node->kind == NODE_LIST ? weights.node->children[row]->span
                                                           : weights.span;
}

static const Term *written_matrix(Evaluator *ev, List *rows, Operand weights, List *bias,
                                  Span bias_span) {
    rows = list_written(ev, rows, weights.span);
    if (!rows)
        return NULL;
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(const Formula *));
    size_t columns = 0;
    for (size_t i = 0; i < rows->count; i++) {
        Span span = row_span(weights, i);
        size_t count = 0;
        const Formula **row = list_numbers(ev, as_row(ev, rows->items[i], span), span, &count);
        if (!row || !spend_steps(ev, span, count / 2))
            return NULL;
        if (count == 0 || (i > 0 && count != columns)) {
            if (count == 0)
                fail_here(ev, span, "a row needs at least one weight");
            else
                fail_here(ev, span, "row %zu has length %zu, but row 1 has length %zu", i + 1,
                          count, columns);
            return NULL;
        }
        columns = count;
        g_array_append_vals(entries, (const void *)row, count);
    }
    size_t bias_count = 0;
    const Formula **biases = bias ? list_numbers(ev, bias, bias_span, &bias_count) : NULL;
    if (bias && !biases)
        return NULL;
    return term_matrix(ev->terms, rows->count, columns, (const Formula *const *)entries->data,
                       biases);
}

static const Formula *number_at(Evaluator *ev, List *list, const Formula *position, Span span) {
    return as_number(ev, operand_inside(list_at(ev, list, position, span), span));
}

// The innermost guard is that of the row.
static const Term *table_in_row(Evaluator *ev, List *rows, Span span, List *bias, Span bias_span) {
    IndexRange row = ev->context.guard->range;
    List *entries = as_row(ev, list_at(ev, rows, row.index, span), span);
    const Formula *columns = entries ? list_length(ev, entries, span) : NULL;
    if (columns && formula_depends_on(columns, row.index)) {
        fail_needing(ev, span, row.index);
        return NULL;
    }
    if (!columns || !DEMAND(ev, formula_at_most(ev->algebra, row.low, columns), span, true,
                            "a row needs at least one weight"))
        return NULL;
    const Formula *shift =
        bias ? number_at(ev, bias, row.index, bias_span) : formula_integer(ev->algebra, 0);
    if (!shift)
        return NULL;

    Guard column;
    guard_open_range(ev, &column, "j", row.low, columns);
    const Formula *weight = number_at(ev, entries, column.range.index, span);
    guard_close(ev, &column);
    if (!weight && failure_take_need(ev, column.range.index))
        fail_needing(ev, span, row.index);
    return weight ? term_table(ev->terms, row.high, columns, row.index, column.range.index, weight,
                               shift, NULL)
                  : NULL;
}

static bool is_literal(const List *rows) {
    bool literal = rows->kind == LIST_WRITTEN;
    for (size_t i = 0; literal && i < rows->count; i++)
        literal = rows->items[i].kind == VALUE_LIST && rows->items[i].list->kind == LIST_WRITTEN;
    return literal;
}

const Term *network_affine(Evaluator *ev, Operand weights, Operand bias_operand) {
    const Formula *one = formula_integer(ev->algebra, 1);
    List *rows = as_list(ev, weights);
    const Formula *height = rows ? list_length(ev, rows, weights.span) : NULL;
    if (!height || !DEMAND(ev, formula_at_most(ev->algebra, one, height), weights.span, true,
                           "the weights need at least one row"))
        return NULL;
    List *bias = NULL;
    if (bias_operand.value.kind) {
        bias = as_list(ev, bias_operand);
        const Formula *length = bias ? list_length(ev, bias, bias_operand.span) : NULL;
        if (!length || !DEMAND(ev, formula_equal(ev->algebra, length, height), bias_operand.span,
                               false, "the bias has %s, but the weights have %s",
                               count_text(ev, length, "number"), count_text(ev, height, "row")))
            return NULL;
    }
    if (!is_literal(rows)) {
        Guard row;
        guard_open_range(ev, &row, "i", one, height);
        const Term *table = table_in_row(ev, rows, weights.span, bias, bias_operand.span);
        guard_close(ev, &row);
        if (table || !failure_take_need(ev, row.range.index))
            return table;
    }
    return written_matrix(ev, rows, weights, bias, bias_operand.span);
}
