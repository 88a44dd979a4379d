#include "graph/activation.h"

#include "numeric/exact.h"

static const Expression x = {.kind = SCALAR_INPUT, .id = 0};
static const Expression zero = {SCALAR_CONSTANT, 1, .value = EXACT_ZERO, .radius = EXACT_ZERO};
#define FORMULA(op, ...) (&(const Expression){.kind = (op), .id = 2, .operand = {__VA_ARGS__}})

const Activation ACTIVATION_RELU[1] = {{"relu", FORMULA(SCALAR_MAX, &x, &zero), 4, false}};
const Activation ACTIVATION_SIGMOID[1] = {{"sigmoid", FORMULA(SCALAR_SIGMOID, &x), 1, true}};
const Activation ACTIVATION_TANH[1] = {{"tanh", FORMULA(SCALAR_TANH, &x), 4, true}};
const Activation ACTIVATION_SOFTMAX[1] = {{"softmax", NULL, 2, true}};

const Activation *activation_named(const char *word) {
    const Activation *all[] = {ACTIVATION_RELU, ACTIVATION_SIGMOID, ACTIVATION_TANH,
                               ACTIVATION_SOFTMAX};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (g_ascii_strncasecmp(word, all[i]->name, strlen(all[i]->name)) == 0)
            return all[i];
    return NULL;
}

void activation_enclose(const Activation *activation, arb_ptr values, size_t count, slong bits) {
    if (!activation->formula) {
        softmax_enclose(values, count, bits);
        return;
    }
    g_autoptr(GPtrArray) nodes = expression_nodes(activation->formula);
    for (size_t i = 0; i < count; i++)
        expression_enclose(nodes, values + i, values + i, bits);
}
