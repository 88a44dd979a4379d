// Proving and refuting `ensures`. All of a definition's clauses start as induction hypotheses; any
// that can't be proved is dropped and the rest are proved again, so no proof rests on an open
// clause. A proof also shows that the clause has a value: it assumes nothing of what it calls. A
// counterexample counts only once the network has been built at it.
#include "elaborate/guarantee.h"

#include "elaborate/coerce.h"
#include "elaborate/describe.h"
#include "elaborate/evaluate.h"
#include "elaborate/family.h"
#include "elaborate/limits.h"
#include "elaborate/obligation.h"
#include "elaborate/recursion.h"
#include "elaborate/verdict.h"
#include "symbolic/prove.h"

// The search for counterexamples tries so many tuples of small values, and builds so many.
enum { SAMPLE_VALUES = 7, SAMPLES_TRIED = 400, SAMPLES_BUILT = 24 };

static const Node *parameter_of(const Definition *definition, size_t place) {
    return definition->function.parameters->children[place];
}

static bool has_plain_parameters(const Definition *definition) {
    for (size_t i = 0; i < parameter_count(&definition->function); i++)
        if (type_of(parameter_of(definition, i)->children[0]) > TYPE_BOOL)
            return false;
    return true;
}

// Builds one member, and reports each open clause that it breaks.
static bool try_sample(Evaluator *ev, const Definition *definition, const Operand *arguments) {
    Call call = call_of_definition(definition, arguments);
    g_autofree bool *broken = g_new0(bool, definition->guarantee_count);
    Context outer = context_enter(ev);
    ev->context.sample = true;
    Attempt attempt = attempt_begin(ev, BUDGET_SAMPLE_STEPS, true);
    const Scope *scope = bind_parameters(ev, &call);
    Value value = scope && meet_requirements(ev, definition, scope, &call)
                      ? definition_value(ev, definition, scope)
                      : NO_VALUE;
    scope = value.kind ? scope_of_result(ev, scope, value) : NULL;
    for (size_t i = 0; scope && i < definition->guarantee_count; i++) {
        const Guarantee *guarantee = &definition->guarantees[i];
        Value truth = guarantee->standing != CLAUSE_OPEN
                          ? NO_VALUE
                          : evaluate_node(ev, guarantee->condition, scope);
        broken[i] = truth.kind == VALUE_BOOL && truth.formula->kind == FORMULA_FALSE;
    }
    attempt_end(ev, attempt);

    for (size_t i = 0; i < definition->guarantee_count; i++)
        if (broken[i])
            verdict_refute(ev, definition, &definition->guarantees[i],
                           verdict_arguments(ev, definition, scope), scope);
    ev->context = outer;
    return scope != NULL;
}

static Operand sample_value(Evaluator *ev, const Node *parameter, size_t rank) {
    static const int fractions[][SAMPLE_VALUES][2] = {
        [TYPE_NAT] = {{1, 1}, {0, 1}, {2, 1}, {3, 1}, {4, 1}, {5, 1}, {9, 1}},
        [TYPE_INT] = {{1, 1}, {0, 1}, {-1, 1}, {2, 1}, {3, 1}, {-2, 1}, {5, 1}},
        [TYPE_REAL] = {{2, 1}, {1, 2}, {1, 1}, {0, 1}, {-1, 1}, {9, 2}, {1, 10}},
    };
    Type type = type_of(parameter->children[0]);
    if (type == TYPE_BOOL)
        return operand_inside(value_of(VALUE_BOOL, formula_bool(ev->algebra, rank % 2)),
                              parameter->span);
    const Formula *number =
        formula_divide(ev->algebra, formula_integer(ev->algebra, fractions[type][rank][0]),
                       formula_integer(ev->algebra, fractions[type][rank][1]));
    return operand_inside(value_of(VALUE_NUMBER, number), parameter->span);
}

typedef struct {
    Evaluator *ev;
    const Definition *definition;
    Operand *arguments;
    size_t tried, built;
} SampleSearch;

// Tries each way to give the parameters from `place` on ranks that add up to `total`.
static void search_ranks(SampleSearch *search, size_t place, size_t total) {
    size_t count = parameter_count(&search->definition->function);
    if (place == count) {
        search->built += try_sample(search->ev, search->definition, search->arguments);
        search->tried++;
        return;
    }
    size_t room = (count - place - 1) * (SAMPLE_VALUES - 1);
    for (size_t rank = total > room ? total - room : 0; rank <= MIN(total, SAMPLE_VALUES - 1);
         rank++) {
        if (search->tried == SAMPLES_TRIED || search->built == SAMPLES_BUILT)
            return;
        search->arguments[place] =
            sample_value(search->ev, parameter_of(search->definition, place), rank);
        search_ranks(search, place + 1, total - rank);
    }
}

static void try_small_members(Evaluator *ev, const Definition *definition) {
    size_t count = parameter_count(&definition->function);
    g_autofree Operand *arguments = g_new(Operand, count);
    SampleSearch search = {ev, definition, arguments, 0, 0};
    for (size_t total = 0; total <= count * (SAMPLE_VALUES - 1); total++)
        search_ranks(&search, 0, total);
}

static void confirm(Evaluator *ev, const OpenFamily *family, Guarantee *guarantee,
                    Counterexample found) {
    const Definition *definition = family->definition;
    if (!has_plain_parameters(definition)) {
        // What is known may be too weak: a hypothesis, or a `requires` that has no form.
        if (ev->context.descents->len == 0 && ev->context.warns)
            verdict_refute(ev, definition, guarantee,
                           found.count
                               ? assignment_text(ev, found.variables, found.values, found.count)
                               : "all arguments",
                           scope_of_result(ev, family->scope, family->value));
        return;
    }
    size_t count = parameter_count(&definition->function);
    g_autofree Operand *arguments = g_new(Operand, count);
    for (size_t i = 0; i < count; i++) {
        const Node *parameter = parameter_of(definition, i);
        arguments[i] = sample_value(ev, parameter, 0);
        for (size_t j = 0; j < found.count; j++)
            if (found.variables[j] == scope_find(family->scope, parameter->name)->value.formula)
                arguments[i].value.formula = found.values[j];
    }
    try_sample(ev, definition, arguments);
}

// Clears `assumed` unless the clause is proved. False after an error.
static bool prove_guarantee(Evaluator *ev, const OpenFamily *family, Guarantee *guarantee) {
    Trial trial = trial_begin(ev);
    const Scope *scope = scope_of_result(ev, family->scope, family->value);
    const Formula *goal = as_condition(ev, evaluate_operand(ev, guarantee->condition, scope));
    Counterexample found = {0};
    Verdict verdict =
        goal ? formula_prove(ev->algebra, goal, guards_known(ev), &found) : VERDICT_UNKNOWN;
    guarantee->assumed = trial_end(ev, trial) && verdict == VERDICT_PROVED;
    if (!goal)
        return failure_take(ev).kind != FAILURE_REPORTED;
    if (verdict == VERDICT_REFUTED)
        confirm(ev, family, guarantee, found);
    return true;
}

static void assume_all(Definition *definition, bool assumed) {
    for (size_t i = 0; i < definition->guarantee_count; i++) {
        if (definition->guarantees[i].standing != CLAUSE_REFUTED)
            definition->guarantees[i].standing = CLAUSE_OPEN;
        definition->guarantees[i].assumed = assumed && !definition->guarantees[i].waived;
    }
}

static size_t count_assumed(const Definition *definition) {
    size_t count = 0;
    for (size_t i = 0; i < definition->guarantee_count; i++)
        count += definition->guarantees[i].assumed;
    return count;
}

// One round of proofs from the clauses still assumed. False after an error.
static bool prove_round(Evaluator *ev, Definition *definition, bool *inductive) {
    OpenFamily family = family_open(ev, definition, NULL);
    bool sound = family.value.kind || failure_take(ev).kind != FAILURE_REPORTED;
    *inductive = ev->context.descents->len > 0;
    bool matters = count_assumed(definition) > 0 || !ev->context.doubted;
    bool ends =
        family.value.kind && (!*inductive || (matters && recursion_descends(ev, family.scope)));
    definition->total = ends && !ev->context.doubted;
    if (!ends)
        assume_all(definition, false);
    for (size_t i = 0; i < definition->guarantee_count; i++)
        if (definition->guarantees[i].assumed)
            sound = prove_guarantee(ev, &family, &definition->guarantees[i]) && sound;
    family_close(ev, &family);
    return sound;
}

bool check_family(Evaluator *ev, Definition *definition) {
    assume_all(definition, true);
    bool inductive = false;
    size_t hypotheses = 0;
    do {
        hypotheses = count_assumed(definition);
        if (!prove_round(ev, definition, &inductive)) {
            assume_all(definition, false);
            return false;
        }
    } while (inductive && count_assumed(definition) < hypotheses);

    for (size_t i = 0; i < definition->guarantee_count; i++) {
        Guarantee *guarantee = &definition->guarantees[i];
        if (guarantee->assumed)
            guarantee->standing = inductive ? CLAUSE_PROVED_BY_INDUCTION : CLAUSE_PROVED;
        else if (guarantee->standing == CLAUSE_OPEN)
            guarantee->reason = "checked at each use";
    }
    if (count_assumed(definition) < definition->guarantee_count && has_plain_parameters(definition))
        try_small_members(ev, definition);
    return true;
}
