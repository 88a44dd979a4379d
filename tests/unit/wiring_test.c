// Random wirings, in which some neurons have ranges, against each neuron's value taken on its own.
#include "support/testing.h"

#include "graph/evaluate.h"
#include "graph/wiring.h"

enum { INPUTS = 3, SIGNALS = 24, OUTPUTS = 3, MOST_TERMS = 4, ROUNDS = 600 };

typedef struct {
    WiringForm form; // a single neuron
    const fmpq *value;
} TestSignal;

// Any range is right that holds the value at the one point that is tried.
static Neuron bounded_neuron(Arena *arena, NeuronKind kind, const fmpq *value) {
    Interval range = interval_closed(value, exact_add(arena, value, EXACT_ONE));
    return (Neuron){.kind = kind,
                    .staggered = kind == NEURON_SUM,
                    .activation = kind == NEURON_ACTIVE ? ACTIVATION_RELU : NULL,
                    .range = arena_copy(arena, &range, 1, sizeof range)};
}

static TestSignal random_signal(Wiring *wiring, GRand *random, const TestSignal *earlier, int count,
                                bool bounded) {
    Arena *arena = wiring->arena;
    double bias = g_rand_int_range(random, -4, 5);
    WiringForm form = wiring_constant(wiring, bias);
    g_auto(LinearSum) sum = LINEAR_SUM_ZERO;
    linear_sum_add(&sum, EXACT_ONE, wiring_terms(form));
    const fmpq *value = form.bias;
    uint32_t level = 0;
    for (int i = g_rand_int_range(random, 0, MOST_TERMS); i >= 0; i--) {
        TestSignal term = earlier[g_rand_int_range(random, 0, count)];
        const fmpq *weight = exact_integer(arena, g_rand_int_range(random, -2, 4));
        form = wiring_add(wiring, form, wiring_scale(wiring, term.form, weight));
        linear_sum_add(&sum, weight, wiring_terms(term.form));
        value = exact_mul_add(arena, weight, term.value, value);
        level = MAX(level, term.form.sources->ready.level);
    }
    bool active = g_rand_boolean(random);
    value = active ? exact_max(value, EXACT_ZERO) : value;
    if (bounded)
        form = wiring_bounded(wiring,
                              bounded_neuron(arena, active ? NEURON_ACTIVE : NEURON_SUM, value),
                              linear_sum_take(&sum, arena), level + active);
    else if (active)
        wiring_activate(wiring, ACTIVATION_RELU, &form, 1);
    return (TestSignal){wiring_name(wiring, form), value};
}

static void layers_compute_the_neurons(void **state) {
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(Arena) arena = arena_new();
        Wiring wiring = wiring_new(arena);
        double share = (round % 5) / 4.0; // of the neurons that have a range
        fmpq *x = arena_rationals(arena, INPUTS), *y = arena_rationals(arena, OUTPUTS);
        TestSignal signals[SIGNALS];
        for (int i = 0; i < SIGNALS; i++) {
            bool bounded = g_rand_double(random) < share;
            if (i >= INPUTS) {
                signals[i] = random_signal(&wiring, random, signals, i, bounded);
                continue;
            }
            fmpq_set_si(x + i, g_rand_int_range(random, -20, 21), 7);
            Neuron input = bounded_neuron(arena, NEURON_INPUT, x + i);
            signals[i] = (TestSignal){
                bounded ? wiring_bounded(&wiring, input, linear_form_constant(EXACT_ZERO), 0)
                        : wiring_input(&wiring, 0),
                x + i};
        }
        const TestSignal *last = signals + SIGNALS - OUTPUTS;
        const WiringForm outputs[OUTPUTS] = {last[0].form, last[1].form, last[2].form};
        const Graph *graph =
            wiring_to_graph(&wiring, graphs_new(arena), outputs, OUTPUTS, false, NULL);
        assert_true(graph_evaluate(graph, y, x, NULL, NULL));
        for (int i = 0; i < OUTPUTS; i++)
            assert_true(fmpq_equal(y + i, last[i].value));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(layers_compute_the_neurons)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
