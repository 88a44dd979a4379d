// Linear algebra on the forms of a flow.
#include "optimize/flow.h"

// Two maps are multiplied out only if that takes about as long as reading them.
enum { FOLD_WORK_FACTOR = 4, FOLD_FREE_WORK = 100000 };

Form flow_constant(Flow *flow, const fmpq *value) {
    return (Form){.bias = exact_copy(flow->arena, value)};
}

void flow_add(Flow *flow, const fmpq *weight, Form form) {
    LinearSum *pending = &flow->pending;
    if (pending->count == 0)
        flow->mark++;
    linear_sum_add(pending, weight, linear_form_constant(form.bias));
    // Repeats are joined as they come, which leaves less to sort.
    for (uint32_t i = 0; i < form.count; i++) {
        FlowNode *node = form_node(flow, form, i);
        if (node->mark == flow->mark) {
            fmpq_addmul(pending->weights + node->tally, weight, form.weights + i);
            continue;
        }
        node->mark = flow->mark;
        node->tally = pending->count;
        linear_sum_append_product(pending, node->id, weight, form.weights + i);
    }
}

Form flow_take_sum(Flow *flow) {
    Form sum = linear_sum_take(&flow->pending, flow->arena);
    flow->term_count += sum.count;
    return sum;
}

Form flow_affine(Flow *flow, const fmpq *weight, Form form, const fmpq *bias) {
    if (fmpq_is_one(weight) && fmpq_is_zero(bias))
        return form;
    if (fmpq_is_one(weight) && fmpq_is_zero(form.bias)) {
        flow->term_count += form.count;
        return (Form){form.count, form.indices, form.weights, exact_copy(flow->arena, bias)};
    }
    flow_add(flow, weight, form);
    flow_add(flow, EXACT_ONE, linear_form_constant(bias));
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
                folded += form_node(flow, form, i)->mark != flow->mark;
                form_node(flow, form, i)->mark = flow->mark;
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
        size_t start = map->row_start[row];
        if (map->row_start[row + 1] == start + 1) {
            y[row] =
                flow_affine(flow, map->weight + start, inputs[map->column[start]], map->bias + row);
            continue;
        }
        flow_add(flow, EXACT_ONE, (Form){.bias = map->bias + row});
        for (size_t k = map->row_start[row]; k < map->row_start[row + 1]; k++)
            flow_add(flow, map->weight + k, inputs[map->column[k]]);
        y[row] = flow_take_sum(flow);
    }
}
