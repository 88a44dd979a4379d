// Members are drawn from a fixed seed, the simplest first. A wrong rate behind a large constant
// shows only far out, so some of those that could be built are then grown along each of their
// quantities, until that costs too many steps. Members that pass prove nothing.
#include "elaborate/witness.h"

#include "elaborate/call.h"
#include "elaborate/evaluate.h"
#include "elaborate/limits.h"
#include "elaborate/obligation.h"
#include "elaborate/specimen.h"
#include "elaborate/verdict.h"
#include "symbolic/stepwise.h"
#include "symbolic/work.h"
#include "term/dense.h"

enum {
    DRAWS_A_SPREAD = 12,
    DRAWS = 400,
    BUILT_QUICKLY = 24,
    BUILT_THOROUGHLY = 96,
    COMPLETIONS = 24,     // draws of what a counterexample leaves unsaid
    RAY_STARTS = 3,       // members that are grown
    RAY_LENGTH = 48,      // members along one direction
    SAMPLE_WORK = 100000, // steps of arithmetic for one member
    STEPS_A_LETTER = 2,   // of the arguments, which are written and read
    INSISTING_WORK = 20000000,
};

typedef struct {
    Evaluator *ev;
    const Definition *definition;
    GRand *random;
    GHashTable *tried; // whether each text of arguments could be built
    GPtrArray *built;  // the knobs of those that could
    size_t steps, most_steps;
    bool insists; // it weighs a member of any size
} Hunt;

static Hunt hunt_open(Evaluator *ev, const Definition *definition) {
    return (Hunt){ev,
                  definition,
                  g_rand_new_with_seed(1),
                  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                  g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                  .most_steps = BUDGET_WITNESS_STEPS};
}

static void hunt_close(Hunt *hunt) {
    g_rand_free(hunt->random);
    g_hash_table_unref(hunt->tried);
    g_ptr_array_unref(hunt->built);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Hunt, hunt_close)

static bool goes_on(const Hunt *hunt) {
    for (size_t i = 0; i < hunt->definition->guarantee_count; i++)
        if (hunt->definition->guarantees[i].standing == CLAUSE_OPEN)
            return hunt->steps < hunt->most_steps;
    return false;
}

// The scope of the member's clauses, or NULL if it can't be built. Marks those that it breaks.
static const Scope *build_member(const Hunt *hunt, const Scope *scope, bool *broken) {
    Evaluator *ev = hunt->ev;
    const Definition *definition = hunt->definition;
    Value member = definition_member(ev, definition, scope);
    if (!member.kind)
        return NULL;
    scope = scope_of_result(ev, scope, member);
    for (size_t i = 0; i < definition->guarantee_count; i++) {
        const Guarantee *guarantee = &definition->guarantees[i];
        Value truth = guarantee->standing == CLAUSE_OPEN
                          ? evaluate_node(ev, guarantee->condition, scope)
                          : NO_VALUE;
        broken[i] = truth.kind == VALUE_BOOL && truth.formula->kind == FORMULA_FALSE;
    }
    return scope;
}

// Whether the member can be built. Its steps count toward the hunt's budget, and not the run's.
static bool try_specimen(Hunt *hunt, GArray *knobs, int spread) {
    Evaluator *ev = hunt->ev;
    const Definition *definition = hunt->definition;
    g_autofree bool *broken = g_new0(bool, definition->guarantee_count);
    g_autoptr(GString) text = g_string_new("");
    size_t steps = ev->steps;
    WorkLoan loan = work_lend(ev->algebra, hunt->insists ? INSISTING_WORK : SAMPLE_WORK);
    Context outer = context_enter(ev);
    ev->context.sample = true;
    ev->frugal = !hunt->insists;
    Attempt attempt = attempt_begin(ev, BUDGET_SAMPLE_STEPS * (ev->thorough ? 3 : 1), true);
    const Scope *scope =
        specimen_bind(ev, definition, &(Specimen){knobs, hunt->random, spread}, text);
    bool fresh = scope && !g_hash_table_contains(hunt->tried, text->str);
    scope = fresh ? build_member(hunt, scope, broken) : NULL;
    attempt_end(ev, attempt);
    failure_take(ev);
    ev->frugal = false;
    for (size_t i = 0; i < definition->guarantee_count; i++)
        if (broken[i])
            verdict_refute(ev, definition, &definition->guarantees[i],
                           arena_printf(ev->arena, "%s", text->str), scope);
    ev->context = outer;
    hunt->steps += STEPS_A_LETTER * text->len + MIN(ev->steps - steps, SAMPLE_WORK) +
                   work_repay(ev->algebra, loan);
    ev->steps = steps;
    if (fresh)
        g_hash_table_insert(hunt->tried, g_strdup(text->str), GINT_TO_POINTER(scope != NULL));
    if (scope)
        g_ptr_array_add(hunt->built, g_array_ref(knobs));
    return g_hash_table_lookup(hunt->tried, text->str) != NULL;
}

static GArray *knobs_new(void) {
    return g_array_new(FALSE, FALSE, sizeof(Knob));
}

bool witness_try(Evaluator *ev, const Definition *definition, Counterexample values) {
    g_auto(Hunt) hunt = hunt_open(ev, definition);
    hunt.insists = true;
    hunt.most_steps = BUDGET_SAMPLE_STEPS;
    for (int draw = 0; draw < COMPLETIONS && hunt.built->len == 0 && goes_on(&hunt); draw++) {
        g_autoptr(GArray) knobs = knobs_new();
        for (size_t i = 0; i < values.count; i++)
            g_array_append_vals(knobs, &(Knob){values.variables[i]->name, values.values[i], true},
                                1);
        try_specimen(&hunt, knobs, 1 + draw / 3);
    }
    return hunt.built->len > 0;
}

// The new variables are named as a specimen's knobs are.
static ProofQuestion with_dense(Evaluator *ev, ProofQuestion question, const Term *network,
                                const char *name) {
    Algebra *algebra = ev->algebra;
    const Formula *own[] = {
        formula_variable(algebra, arena_printf(ev->arena, "hidden(%s)", name), SORT_NAT),
        formula_variable(algebra, arena_printf(ev->arena, "size(%s)", name), SORT_NAT)};
    question.goal = dense_put_in(ev->terms, question.goal, network, own[0], own[1]);
    question.known = dense_put_in(ev->terms, question.known, network, own[0], own[1]);
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        if (formula_depends_on(question.goal, own[i]) || formula_depends_on(question.known, own[i]))
            question.known =
                formula_and(algebra, question.known,
                            formula_at_most(algebra, formula_integer(algebra, 1), own[i]));
    return question;
}

ProofQuestion witness_question(Evaluator *ev, const OpenFamily *family, const Formula *goal) {
    // The facts tell only which members can be built.
    ProofQuestion question = {goal, family->definition->total ? ev->context.assumptions
                                                              : guards_known(ev)};
    const Function *function = &family->definition->function;
    for (size_t i = 0; i < parameter_count(function); i++) {
        const char *name = function->parameters->children[i]->name;
        Value value = scope_find(family->scope, name)->value;
        // A body may ask of a network what the dense ones lack.
        if (value.kind == VALUE_NETWORK && value.term->kind == TERM_OPAQUE &&
            family->definition->total)
            question = with_dense(ev, question, value.term, name);
    }
    if (question.goal->opaque && !question.known->opaque)
        question.goal = formula_majorant(ev->algebra, question.goal, question.known);
    return question;
}

// Every other draw keeps part of a member that was built, since few may meet the `requires`.
static void try_small_members(Hunt *hunt, size_t wanted) {
    for (int draw = 0; draw < DRAWS && hunt->built->len < wanted && goes_on(hunt); draw++) {
        g_autoptr(GArray) knobs = knobs_new();
        const GArray *model =
            draw % 2 && hunt->built->len > 0
                ? hunt->built->pdata[g_rand_int_range(hunt->random, 0, (gint32)hunt->built->len)]
                : NULL;
        for (guint i = 0; model && i < model->len; i++)
            if (g_rand_int_range(hunt->random, 0, 3) > 0)
                g_array_append_vals(knobs, &g_array_index(model, Knob, i), 1);
        try_specimen(hunt, knobs, draw == 0 ? 1 : 2 + draw / DRAWS_A_SPREAD);
    }
}

// A fraction below 1 shrinks. Anything else grows, by a half at first, and later many times over.
static const Formula *further(Algebra *algebra, const Formula *value, int step) {
    const Formula *zero = formula_integer(algebra, 0), *one = formula_integer(algebra, 1);
    if (formula_less(algebra, zero, value)->kind == FORMULA_TRUE &&
        formula_less(algebra, value, one)->kind == FORMULA_TRUE)
        return formula_divide(algebra, value, formula_integer(algebra, (slong)4 << (step / 2)));
    const Formula *factor = formula_divide(algebra, formula_integer(algebra, MAX(3, step - 15)),
                                           formula_integer(algebra, 2));
    return formula_offset(
        algebra, formula_unary(algebra, FORMULA_FLOOR, formula_multiply(algebra, value, factor)),
        1);
}

typedef struct {
    GArray *knobs;
    guint place; // of the quantity that grows; past the last, all the whole ones do
    size_t steps;
    int misses; // members in a row that could not be built
} KnobRay;

static void advance_ray(Hunt *hunt, KnobRay *ray, int step) {
    if (ray->misses == 2 || ray->steps > hunt->most_steps / 6 || !goes_on(hunt))
        return;
    for (guint i = 0; i < ray->knobs->len; i++) {
        Knob *knob = &g_array_index(ray->knobs, Knob, i);
        if (knob->numeric &&
            (i == ray->place || (ray->place == G_MAXUINT && formula_has_integer_sort(knob->value))))
            knob->value = further(hunt->ev->algebra, knob->value, step);
    }
    size_t before = hunt->steps;
    ray->misses = try_specimen(hunt, ray->knobs, 1) ? 0 : ray->misses + 1;
    ray->steps += hunt->steps - before;
}

// The rays advance in turn, so that no costly one starves the others.
static void try_large_members(Hunt *hunt) {
    g_autoptr(GArray) rays = g_array_new(FALSE, FALSE, sizeof(KnobRay));
    guint small = hunt->built->len;
    for (guint i = 0; i < MIN(small, RAY_STARTS); i++) {
        GArray *start = hunt->built->pdata[(small - 1) * i / (RAY_STARTS - 1)];
        for (guint place = 0; place <= start->len; place++)
            if (place == start->len || g_array_index(start, Knob, place).numeric)
                g_array_append_vals(
                    rays,
                    &(KnobRay){g_array_copy(start), place == start->len ? G_MAXUINT : place, 0, 0},
                    1);
    }
    for (int step = 0; step < RAY_LENGTH; step++)
        for (guint i = 0; i < rays->len; i++)
            advance_ray(hunt, &g_array_index(rays, KnobRay, i), step);
    for (guint i = 0; i < rays->len; i++)
        g_array_unref(g_array_index(rays, KnobRay, i).knobs);
}

void witness_search(Evaluator *ev, const Definition *definition, bool far) {
    g_auto(Hunt) hunt = hunt_open(ev, definition);
    hunt.most_steps = BUDGET_WITNESS_STEPS / (far ? 3 : 10);
    try_small_members(&hunt, far ? BUILT_THOROUGHLY : BUILT_QUICKLY);
    hunt.most_steps = BUDGET_WITNESS_STEPS;
    if (far)
        try_large_members(&hunt);
}
