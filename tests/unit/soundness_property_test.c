// What is proved or printed of a random family must hold of its members. Those are built from a
// twin with no clauses, by an elaborator of their own, and counted on their written-out layers.
#include <glib/gstdio.h>
#include <string.h>

#include "graph/layers.h"
#include "support/language.h"
#include "support/random_family.h"
#include "support/testing.h"
#include "symbolic/print.h"
#include "term/measure.h"

enum { FAMILIES = 90, MEMBERS = 6 };

typedef struct {
    Arena *arena;
    GRand *random;
    const char *folder;
    size_t clauses_compared, formulas_compared;
} Trials;

static const char *write_file(const Trials *trials, const char *name, const char *text) {
    const char *path = arena_printf(trials->arena, "%s/%s", trials->folder, name);
    g_remove(path); // replacing a file waits for the disk
    assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

// `measures` has a text for each measure; NULL leaves their bare names.
static const char *fill(Arena *arena, const char *form, const char *const *measures) {
    g_autoptr(GString) text = g_string_new(form);
    g_string_replace(text, "%self", "family", 0);
    for (Measure i = 0; i < MEASURE_COUNT; i++)
        g_string_replace(text, arena_printf(arena, "%%%s", measure_name(i)),
                         measures ? measures[i] : measure_name(i), 0);
    return arena_printf(arena, "%s", text->str);
}

static const char *source_of(Arena *arena, const RandomFamily *family, size_t clause_count) {
    const char *text =
        arena_printf(arena,
                     "%snet any_network(x: net) = x\nnet if_true(x: bool) requires x = eye(1)\n"
                     "export net family(%s) requires %s\n",
                     random_family_prelude, random_family_parameters, family->requirement);
    for (size_t i = 0; i < clause_count; i++)
        text = arena_printf(arena, "%s  ensures %s\n", text, family->clauses[i]);
    return fill(arena, arena_printf(arena, "%s  = %s\n", text, family->body), NULL);
}

// A rate is held to the constant that its proof shows.
static const char *with_constant(Arena *arena, const char *clause, const ClauseReport *report) {
    if (!strstr(clause, "O("))
        return clause;
    assert_true(g_str_has_prefix(report->reason, "with the constant "));
    return arena_printf(arena, "(let O(rate) = (%s) * abs(rate) in %s)",
                        report->reason + strlen("with the constant "), clause);
}

// Adds the clauses that are proved.
static void add_proved(Language *prover, const char *path, const RandomFamily *family,
                       GPtrArray *statements) {
    const GArray *reports =
        elaborate_check(prover->elaborator, &(Target){.kind = TARGET_FILE, .text = path});
    for (guint i = 0; i < reports->len; i++) {
        const ClauseReport *report = &g_array_index(reports, ClauseReport, i);
        if (clause_is_proved(report->standing))
            g_ptr_array_add(statements,
                            (gpointer)with_constant(prover->arena, family->clauses[i], report));
    }
}

// Adds each cost formula, as printed, in a statement about its measure.
static void add_formulas(Language *prover, const char *path, GPtrArray *statements) {
    const GPtrArray *found =
        elaborate_families(prover->elaborator, &(Target){.kind = TARGET_FILE, .text = path});
    const Family *family = found ? found->pdata[0] : NULL;
    Terms *terms = elaborator_terms(prover->elaborator);
    for (Measure i = 0; family && family->term && i < MEASURE_COUNT; i++) {
        Estimate estimate = family->solved && family->solved[i].value
                                ? family->solved[i]
                                : term_estimate(terms, family->term, i, family->assumptions);
        g_ptr_array_add(statements,
                        arena_printf(prover->arena, "%%%s %s (%s)", measure_name(i),
                                     estimate.exact ? "==" : "<=",
                                     formula_text(terms_algebra(terms), estimate.value)));
    }
}

// The network that `definition` gives for x = `expression`, or NULL.
static const Graph *build(Language *judge, const char *path, const char *definition,
                          const char *values, const char *expression) {
    const char *bindings[] = {arena_printf(judge->arena, "x=%s%s", values, expression), NULL};
    const GArray *found = elaborate_networks(
        judge->elaborator, &(Target){TARGET_FILE, path, definition, .bindings = bindings});
    return found ? g_array_index(found, NamedNetwork, 0).graph : NULL;
}

static void count_measures(Arena *arena, const Graph *graph, const char **measures) {
    const Layers *layers = graph_layers(arena, graph, LAYERS_MAX_ENTRIES, NULL);
    assert_non_null(layers);
    size_t counts[MEASURE_COUNT] = {graph->inputs, graph->outputs, layers->count, graph->inputs};
    for (size_t i = 0; i < layers->count; i++) {
        const Affine *map = layers->layers[i].map;
        counts[MEASURE_WIDTH] = MAX(counts[MEASURE_WIDTH], map->rows);
        counts[MEASURE_PARAMS] += map->rows * (map->columns + 1);
        counts[MEASURE_NEURONS] += i + 1 < layers->count ? map->rows : 0;
    }
    g_auto(Rational) size = RATIONAL_ZERO;
    g_auto(Rational) nonzeros = RATIONAL_ZERO;
    assert_true(
        graph_weight_measures(graph, LAYERS_MAX_ENTRIES, size, fmpq_numref(nonzeros), NULL));
    counts[MEASURE_NONZEROS] = fmpz_get_ui(fmpq_numref(nonzeros));
    for (Measure i = 0; i < MEASURE_SIZE; i++)
        measures[i] = arena_printf(arena, "%zu", counts[i]);
    char *digits = fmpq_get_str(NULL, 10, size);
    measures[MEASURE_SIZE] = arena_printf(arena, "(%s)", digits);
    flint_free(digits);
}

// The first `proved` statements must be true. The rest are formulas, which must not be false, but
// may name networks that have no text.
static void compare_members(Trials *trials, const RandomFamily *family, const GPtrArray *statements,
                            size_t proved) {
    g_auto(Language) judge = language_open();
    const char *source = source_of(judge.arena, family, 0);
    const char *path = write_file(trials, "twin.nn", source);
    const char *call = arena_printf(judge.arena, "family(%s)", random_family_arguments);
    for (size_t member = 0; member < MEMBERS; member++) {
        const char *values = random_family_values(judge.arena, trials->random);
        const Graph *graph = build(&judge, path, "any_network", values, call);
        const char *measures[MEASURE_COUNT];
        if (graph)
            count_measures(judge.arena, graph, measures);
        for (guint i = 0; graph && i < statements->len; i++) {
            const char *text = fill(judge.arena, statements->pdata[i], measures);
            if (build(&judge, path, "if_true", values, text))
                ++*(i < proved ? &trials->clauses_compared : &trials->formulas_compared);
            else if (i < proved || build(&judge, path, "if_true", values,
                                         arena_printf(judge.arena, "not (%s)", text)))
                fail_msg("%s\nfails with %s\nin\n%s", (char *)statements->pdata[i], values,
                         strstr(source, "export"));
        }
    }
}

static void try_family(Trials *trials, bool recursive) {
    g_auto(Language) prover = language_open();
    RandomFamily family =
        (recursive ? random_recursive_family : random_family)(prover.arena, trials->random);
    const char *path =
        write_file(trials, "family.nn", source_of(prover.arena, &family, RANDOM_FAMILY_CLAUSES));
    g_autoptr(GPtrArray) statements = g_ptr_array_new();
    add_proved(&prover, path, &family, statements);
    size_t proved = statements->len;
    g_auto(Language) counter = language_open();
    add_formulas(&counter, write_file(trials, "twin.nn", source_of(prover.arena, &family, 0)),
                 statements);
    if (statements->len > 0)
        compare_members(trials, &family, statements, proved);
}

static void proofs_and_formulas_hold_of_members(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new();
    g_autofree char *folder = g_dir_make_tmp("nnc-soundness-XXXXXX", NULL);
    Trials trials = {arena, random, folder, 0, 0};
    write_file(&trials, "imported.nn", random_family_import);
    for (guint32 seed = 0; seed < FAMILIES; seed++) {
        g_rand_set_seed(random, seed);
        try_family(&trials, seed % 3 == 0);
    }
    static const char *const names[] = {"imported.nn", "family.nn", "twin.nn", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_int_equal(g_remove(arena_printf(arena, "%s/%s", folder, names[i])), 0);
    print_message("compared %zu clauses and %zu formulas\n", trials.clauses_compared,
                  trials.formulas_compared);
    assert_true(trials.clauses_compared > FAMILIES && trials.formulas_compared > FAMILIES);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(proofs_and_formulas_hold_of_members)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
