// Linear algebra on the forms of a flow.
#include "optimize/flow.h"

// Two maps are multiplied out only if that takes about as long as reading them.
enum { FOLD_WORK_FACTOR = 4, FOLD_FREE_WORK = 100000 };

// The weight is owned by the term, until flow_take_sum moves it.
typedef struct {
    FlowNode *node;
    fmpq weight;
} PendingTerm;

const fmpq *form_weight(Form form, const FlowNode *node) {
    for (uint32_t i = 0; i < form.count; i++)
        if (form.nodes[i] == node)
            return form.weights + i;
    return NULL;
}

Form flow_constant(Flow *flow, const fmpq *value) {
    return (Form){.bias = exact_copy(flow->arena, value)};
}

void flow_add(Flow *flow, const fmpq *weight, Form form) {
    if (!flow->pending)
        flow->pending = arena_array(flow->arena, sizeof(PendingTerm));
    GArray *pending = flow->pending;
    if (pending->len == 0)
        flow->mark++;
    if (!fmpq_is_zero(form.bias))
        fmpq_addmul(flow->pending_bias, weight, form.bias);
    for (uint32_t i = 0; i < form.count; i++) {
        FlowNode *node = form.nodes[i];
        if (node->mark == flow->mark) {
            fmpq_addmul(&g_array_index(pending, PendingTerm, node->tally).weight, weight,
                        form.weights + i);
            continue;
        }
        node->mark = flow->mark;
        node->tally = pending->len;
        PendingTerm term = {node, {0, 1}};
        if (fmpq_is_one(form.weights + i))
            fmpq_set(&term.weight, weight);
        else if (fmpq_is_one(weight))
            fmpq_set(&term.weight, form.weights + i);
        else
            fmpq_mul(&term.weight, weight, form.weights + i);
        g_array_append_val(pending, term);
    }
}

static int older_first(const void *a, const void *b) {
    uint32_t left = ((const PendingTerm *)a)->node->id, right = ((const PendingTerm *)b)->node->id;
    return (left > right) - (left < right);
}

Form flow_take_sum(Flow *flow) {
    const PendingTerm *terms = (const PendingTerm *)flow->pending->data;
    size_t pending_count = flow->pending->len, ordered = 1;
    while (ordered < pending_count && older_first(terms + ordered - 1, terms + ordered) < 0)
        ordered++;
    if (ordered < pending_count)
        g_array_sort(flow->pending, older_first);

    FlowNode **nodes = ARENA_NEW(flow->arena, FlowNode *, pending_count);
    fmpq *weights = arena_rationals(flow->arena, pending_count + 1);
    fmpq *bias = weights + pending_count;
    uint32_t count = 0;
    for (size_t i = 0; i < pending_count; i++) {
        if (!fmpq_is_zero(&terms[i].weight)) {
            nodes[count] = terms[i].node;
            weights[count++] = terms[i].weight;
        }
    }
    fmpq_swap(bias, flow->pending_bias);
    g_array_set_size(flow->pending, 0);
    flow->term_count += count;
    return (Form){count, nodes, weights, bias};
}

Form flow_affine(Flow *flow, const fmpq *weight, Form form, const fmpq *bias) {
    if (fmpq_is_one(weight) && fmpq_is_zero(bias))
        return form;
    flow_add(flow, weight, form);
    fmpq_add(flow->pending_bias, flow->pending_bias, bias);
    return flow_take_sum(flow);
}

Form flow_combine(Flow *flow, Form a, const fmpq *weight, Form b) {
    flow_add(flow, EXACT_ONE, a);
    flow_add(flow, weight, b);
    return flow_take_sum(flow);
}

static bool folding_pays(Flow *flow, const Affine *map, const Form *x) {
    size_t apart = affine_nonzeros(map), work = 0, folded = 0;
    for (size_t column = 0; column < map->columns; column++)
        apart += x[column].count > 1 ? x[column].count : 0;
    for (size_t k = 0; k < affine_nonzeros(map); k++)
        work += x[map->column[k]].count;
    if (work > FOLD_WORK_FACTOR * apart + FOLD_FREE_WORK)
        return false;
    for (size_t row = 0; row < map->rows; row++) {
        flow->mark++;
        for (size_t k = map->row_start[row]; k < map->row_start[row + 1]; k++) {
            Form form = x[map->column[k]];
            for (uint32_t i = 0; i < form.count; i++) {
                folded += form.nodes[i]->mark != flow->mark;
                form.nodes[i]->mark = flow->mark;
            }
        }
    }
    return folded < apart;
}

void flow_apply(Flow *flow, const Affine *map, const Form *x, Form *y) {
    g_autofree Form *inputs = g_memdup2(x, map->columns * sizeof(Form));
    g_autofree uint32_t *readers = g_new0(uint32_t, map->columns);
    bool shares_sums = false;
    for (size_t k = 0; k < affine_nonzeros(map); k++)
        shares_sums |= ++readers[map->column[k]] > 1 && x[map->column[k]].count > 1;
    if (shares_sums && !folding_pays(flow, map, x))
        for (size_t column = 0; column < map->columns; column++)
            if (readers[column] > 1)
                inputs[column] = flow_seal(flow, x[column]);

    for (size_t row = 0; row < map->rows; row++) {
        flow_add(flow, EXACT_ONE, (Form){.bias = map->bias + row});
        for (size_t k = map->row_start[row]; k < map->row_start[row + 1]; k++)
            flow_add(flow, map->weight + k, inputs[map->column[k]]);
        y[row] = flow_take_sum(flow);
    }
}
