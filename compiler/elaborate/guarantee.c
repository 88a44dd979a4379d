// Proving `ensures`. All of a definition's clauses start as induction hypotheses; any that can't be
// proved is dropped and the rest are proved again, so no proof rests on an open clause. A proof
// also shows that the clause has a value: it assumes nothing of what it calls. What stays open is
// tried on members.
#include "elaborate/guarantee.h"

#include "elaborate/big_o.h"
#include "elaborate/coerce.h"
#include "elaborate/describe.h"
#include "elaborate/evaluate.h"
#include "elaborate/family.h"
#include "elaborate/obligation.h"
#include "elaborate/recursion.h"
#include "elaborate/verdict.h"
#include "elaborate/witness.h"
#include "symbolic/prove.h"

static bool has_plain_parameters(const Definition *definition) {
    for (size_t i = 0; i < parameter_count(&definition->function); i++)
        if (type_of(definition->function.parameters->children[i]->children[0]) > TYPE_BOOL)
            return false;
    return true;
}

// A counterexample counts once the network has been built at it. Where it can't be, the formula
// alone decides, provided that it rests on no hypothesis and that such a member exists.
static void confirm(Evaluator *ev, const OpenFamily *family, Guarantee *guarantee,
                    Counterexample found) {
    const Definition *definition = family->definition;
    if (witness_try(ev, definition, found) || has_plain_parameters(definition) ||
        ev->context.descents->len > 0 || !ev->context.warns)
        return;
    verdict_refute(ev, definition, guarantee,
                   found.count ? assignment_text(ev, found.variables, found.values, found.count)
                               : "all arguments",
                   scope_of_result(ev, family->scope, family->value));
}

// Why something has no formula.
static const char *failure_reason(Evaluator *ev, const char *what, Failure failure) {
    if (failure.kind == FAILURE_TOO_COSTLY)
        return arena_printf(ev->arena, "%s takes too many steps to turn into formulas; split it up",
                            what);
    if (failure.kind == FAILURE_NO_NETWORK)
        return "the result may not be a network; give the parameters types";
    const char *place = failure.span.source ? arena_printf(ev->arena, " on line %zu",
                                                           span_position(failure.span).line)
                                            : "";
    return arena_printf(ev->arena,
                        "%s has no formula, since it needs the value of %s%s; use typed "
                        "parameters, and generators without filters",
                        what, failure.needed ? number_text(ev, failure.needed) : "a parameter",
                        place);
}

// The prover's verdict on a clause. If it is not proved, `*reason` may be set.
static Verdict settle(Evaluator *ev, const Definition *definition, Guarantee *guarantee,
                      const Formula *goal, Counterexample *found, const char **reason) {
    *reason = "the prover did not derive it from the formulas; a looser bound or a stronger "
              "'requires' may help";
    if (big_o_waits(guarantee, goal))
        return big_o_settle(ev, definition, guarantee, goal, found, reason);
    return (ev->thorough ? formula_decide : formula_decide_briefly)(
        ev->algebra, goal, guards_known(ev), found, reason);
}

// Clears `assumed` unless the clause is proved. False after an error.
static bool prove_guarantee(Evaluator *ev, const OpenFamily *family, Guarantee *guarantee) {
    Trial trial = trial_begin(ev);
    const Scope *scope = scope_of_result(ev, family->scope, family->value);
    const Formula *goal = as_condition(ev, evaluate_operand(ev, guarantee->condition, scope));
    Counterexample found = {0};
    const char *reason = NULL;
    Verdict verdict =
        goal ? settle(ev, family->definition, guarantee, goal, &found, &reason) : VERDICT_UNKNOWN;
    guarantee->assumed = trial_end(ev, trial) && verdict == VERDICT_PROVED;
    if (!goal) {
        Failure failure = failure_take(ev);
        guarantee->reason = failure_reason(ev, "the clause", failure);
        return failure.kind != FAILURE_REPORTED;
    }
    if (guarantee->standing == CLAUSE_REFUTED)
        return true;
    if (verdict == VERDICT_PROVED)
        reason = "it may have no value for some parameters; guard it, or add a 'requires'";
    else if (ev->context.descents->len > 0)
        reason = "the induction step failed; a tighter bound, or a clause on another measure, may "
                 "carry it";
    guarantee->reason = guarantee->assumed ? NULL : reason;
    if (guarantee->assumed && guarantee->serves)
        guarantee->reason =
            arena_printf(ev->arena, "with the constant %s", number_text(ev, guarantee->serves));
    if (verdict == VERDICT_REFUTED)
        confirm(ev, family, guarantee, found);
    return true;
}

static void assume_all(Definition *definition) {
    for (size_t i = 0; i < definition->guarantee_count; i++) {
        Guarantee *guarantee = &definition->guarantees[i];
        if (guarantee->standing != CLAUSE_REFUTED)
            guarantee->standing = CLAUSE_OPEN;
        guarantee->assumed = guarantee->standing == CLAUSE_OPEN && !guarantee->waived;
    }
}

static void drop_all(Definition *definition, const char *reason) {
    for (size_t i = 0; i < definition->guarantee_count; i++) {
        Guarantee *guarantee = &definition->guarantees[i];
        guarantee->reason = guarantee->assumed ? reason : guarantee->reason;
        guarantee->assumed = false;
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
    Failure failure = failure_take(ev);
    bool sound = family.value.kind || failure.kind != FAILURE_REPORTED;
    *inductive = ev->context.descents->len > 0;
    bool matters = count_assumed(definition) > 0 || !ev->context.doubted;
    bool ends =
        family.value.kind && (!*inductive || (matters && recursion_descends(ev, family.scope)));
    definition->total = ends && !ev->context.doubted;
    if (!ends)
        drop_all(definition, family.value.kind
                                 ? "no parameter is proved to fall at each recursive call; add one "
                                   "that counts the levels"
                                 : failure_reason(ev, "the body", failure));
    for (size_t i = 0; i < definition->guarantee_count; i++)
        if (definition->guarantees[i].assumed)
            sound = prove_guarantee(ev, &family, &definition->guarantees[i]) && sound;
    family_close(ev, &family);
    return sound;
}

static bool prove_all(Evaluator *ev, Definition *definition) {
    assume_all(definition);
    bool inductive = false;
    size_t hypotheses = 0;
    do {
        hypotheses = count_assumed(definition);
        if (!prove_round(ev, definition, &inductive)) {
            drop_all(definition, NULL);
            return false;
        }
    } while (inductive && count_assumed(definition) < hypotheses);
    for (size_t i = 0; i < definition->guarantee_count; i++)
        if (definition->guarantees[i].assumed)
            definition->guarantees[i].standing =
                inductive ? CLAUSE_PROVED_BY_INDUCTION : CLAUSE_PROVED;
    return true;
}

bool check_family(Evaluator *ev, Definition *definition) {
    if (!prove_all(ev, definition))
        return false;
    if (ev->thorough || has_plain_parameters(definition))
        witness_search(ev, definition);
    return true;
}
