#include "term/dense.h"

#include "symbolic/algebra.h"
#include "symbolic/rewrite.h"
#include "term/table.h"

typedef struct {
    Terms *terms;
    const Term *network;
    const Formula *hidden, *values[MEASURE_COUNT];
} DenseNetwork;

static const Formula *dense_value(void *data, const Formula *part) {
    const DenseNetwork *dense = data;
    Algebra *algebra = dense->terms->algebra;
    const Term *network = dense->network;
    if (!formula_depends_on(part, network->formulas[0]))
        return part;
    const Formula *unknown = part->kind == FORMULA_BOUNDED ? part->args[0] : part;
    for (Measure i = MEASURE_WIDTH; i < MEASURE_COUNT; i++)
        if (unknown == object_measure(dense->terms, network->formulas[0], i)->args[0])
            return dense->values[i];
    const Formula *position = unknown->kind == FORMULA_INDEX ? unknown->args[1] : NULL;
    if (!position || unknown != opaque_layer(dense->terms, network, position)->args[0])
        return NULL;
    return formula_if(algebra, formula_at_most(algebra, position, algebra->one), network->inputs,
                      formula_if(algebra, formula_at_most(algebra, position, network->depth),
                                 dense->hidden, network->outputs));
}

const Formula *dense_put_in(Terms *terms, const Formula *formula, const Term *network,
                            const Formula *hidden, const Formula *weight) {
    Algebra *algebra = terms->algebra;
    const Formula *deep = formula_less(algebra, algebra->one, network->depth);
    const Formula *ends = formula_binary(algebra, FORMULA_MAX, network->inputs, network->outputs);
    const Formula *neurons =
        formula_multiply(algebra, formula_offset(algebra, network->depth, -1), hidden);
    // Each hidden neuron reads as many as a hidden layer has, but for those of the first.
    const Formula *reads[] = {neurons, network->inputs, formula_negate(algebra, hidden),
                              network->outputs};
    const Formula *weights =
        formula_if(algebra, deep,
                   formula_multiply(algebra, hidden, formula_apply(algebra, FORMULA_ADD, reads, 4)),
                   formula_multiply(algebra, network->inputs, network->outputs));
    const Formula *params =
        formula_add(algebra, weights, formula_add(algebra, neurons, network->outputs));
    DenseNetwork dense = {
        terms,
        network,
        hidden,
        {[MEASURE_WIDTH] =
             formula_if(algebra, deep, formula_binary(algebra, FORMULA_MAX, ends, hidden), ends),
         [MEASURE_PARAMS] = params,
         [MEASURE_NEURONS] = neurons,
         [MEASURE_NONZEROS] = params,
         [MEASURE_SIZE] = weight}};
    return formula_rewrite(algebra, formula, dense_value, &dense);
}
