#include "graph/activation.h"

#include "numeric/exact.h"

static const Expression x = {.kind = SCALAR_INPUT, .id = 0};
static const Expression zero = {SCALAR_CONSTANT, 1, .value = EXACT_ZERO, .radius = EXACT_ZERO};
#define FORMULA(op, ...) (&(const Expression){.kind = (op), .id = 2, .operand = {__VA_ARGS__}})

const Activation ACTIVATION_RELU[1] = {{"relu", FORMULA(SCALAR_MAX, &x, &zero), 4, false}};
const Activation ACTIVATION_SIGMOID[1] = {{"sigmoid", FORMULA(SCALAR_SIGMOID, &x), 1, true}};
const Activation ACTIVATION_TANH[1] = {{"tanh", FORMULA(SCALAR_TANH, &x), 4, true}};
const Activation ACTIVATION_SOFTMAX[1] = {{"softmax", NULL, 2, true}};

struct Activations {
    Arena *arena;
    Expressions *formulas;
    GHashTable *known; // by formula
};

Activations *activations_new(Arena *arena) {
    Activations table = {arena, expressions_new(arena), arena_hash_table(arena, NULL, NULL)};
    const Activation *named[] = {ACTIVATION_RELU, ACTIVATION_SIGMOID, ACTIVATION_TANH};
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++)
        g_hash_table_insert(table.known,
                            (void *)expression_import(table.formulas, named[i]->formula, NULL),
                            (void *)named[i]);
    return arena_copy(arena, &table, 1, sizeof table);
}

const Activation *activation_of_formula(Activations *table, const char *name,
                                        const Expression *formula) {
    formula = expression_import(table->formulas, formula, NULL);
    Activation *activation = g_hash_table_lookup(table->known, formula);
    if (!activation) {
        activation = ARENA_NEW(table->arena, Activation, 1);
        *activation = (Activation){.name = arena_printf(table->arena, "%s", name), formula};
        g_hash_table_insert(table->known, (void *)formula, activation);
    }
    return activation;
}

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
