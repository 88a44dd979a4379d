// Proving `ensures`. All of a definition's clauses start as induction hypotheses; any that can't be
// proved is dropped and the rest are proved again, so no proof rests on an open clause. A proof
// also shows that the clause has a value: it assumes nothing of what it calls. What stays open is
// tried on members.
#include "elaborate/guarantee.h"

#include "elaborate/big_o.h"
#include "elaborate/coerce.h"
#include "elaborate/describe.h"
#include "elaborate/estimate.h"
#include "elaborate/evaluate.h"
#include "elaborate/family.h"
#include "elaborate/induction.h"
#include "elaborate/lemmas.h"
#include "elaborate/obligation.h"
#include "elaborate/recursion.h"
#include "elaborate/verdict.h"
#include "elaborate/witness.h"
#include "symbolic/limits.h"
#include "symbolic/prove.h"
#include "symbolic/stepwise.h"
#include "symbolic/work.h"
#include "term/facts.h"

static bool has_plain_parameters(const Definition *definition) {
    for (size_t i = 0; i < parameter_count(&definition->function); i++)
        if (type_of(definition->function.parameters->children[i]->children[0]) > TYPE_BOOL)
            return false;
    return true;
}

// A counterexample counts once the network has been built at it. Where it can't be, the formula
// alone decides, provided that it rests on no hypothesis and that such a member exists.
static void confirm(Evaluator *ev, const OpenFamily *family, Guarantee *guarantee,
                    const Scope *scope, Counterexample found) {
    const Definition *definition = family->definition;
    bool exists = ev->context.warns && (definition->total || !has_plain_parameters(definition));
    if (witness_try(ev, definition, found) || !exists || ev->context.descents->len > 0)
        return;
    verdict_refute(ev, definition, guarantee,
                   found.count ? assignment_text(ev, found.variables, found.values, found.count)
                               : "all arguments",
                   scope);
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
static Verdict settle(Evaluator *ev, const OpenFamily *family, Guarantee *guarantee,
                      const Formula *goal, Counterexample *found, const char **reason) {
    *reason = "the prover did not derive it from the formulas; a looser bound or a stronger "
              "'requires' may help";
    if (big_o_waits(guarantee, goal))
        return big_o_settle(ev, family, guarantee, goal, found, reason);
    Verdict verdict = (ev->thorough ? formula_decide : formula_decide_briefly)(
        ev->algebra, goal, guards_known(ev), found, reason);
    if (verdict == VERDICT_UNKNOWN && ev->thorough &&
        (facts_prove(ev->terms, goal, guards_known(ev)) || lemmas_prove(ev, family, goal)))
        return VERDICT_PROVED;
    if (verdict != VERDICT_UNKNOWN || !ev->thorough)
        return verdict;
    if (family->definition->solved &&
        formula_prove_stepwise(ev->algebra, goal, guards_known(ev), false))
        return VERDICT_PROVED;
    ProofQuestion plain = witness_question(ev, family, goal);
    if ((plain.goal != goal || plain.known != guards_known(ev)) &&
        formula_refute(ev->algebra, plain.goal, plain.known, found))
        return VERDICT_REFUTED;
    ProofQuestion bounded =
        facts_bound_measures(ev->terms, (ProofQuestion){goal, guards_known(ev)}, NULL);
    return bounded.goal != goal && formula_decide(ev->algebra, bounded.goal, bounded.known, NULL,
                                                  NULL) == VERDICT_PROVED
               ? VERDICT_PROVED
               : VERDICT_UNKNOWN;
}

// Whether the clause is proved of `member`; if not, it gets a reason or is refuted. `*sound` is
// cleared after an error.
static bool prove_of(Evaluator *ev, const OpenFamily *family, Guarantee *guarantee, Value member,
                     bool *sound) {
    Trial trial = trial_begin(ev);
    const Scope *scope = scope_of_result(ev, family->scope, member);
    const Formula *goal = as_condition(ev, evaluate_operand(ev, guarantee->condition, scope));
    if (goal && family->definition->solved) {
        ev->context.facts = summary_apply(ev, ev->context.facts);
        goal = summary_apply(ev, goal);
    }
    Counterexample found = {0};
    const char *reason = NULL;
    Verdict verdict = goal ? settle(ev, family, guarantee, goal, &found, &reason) : VERDICT_UNKNOWN;
    bool proved = trial_end(ev, trial) && verdict == VERDICT_PROVED;
    if (!goal) {
        Failure failure = failure_take(ev);
        *sound &= failure.kind != FAILURE_REPORTED;
        reason = failure_reason(ev, "the clause", failure);
    } else if (verdict == VERDICT_PROVED) {
        reason = "it may have no value for some parameters; guard it, or add a 'requires'";
    } else if (ev->context.descents->len > 0) {
        reason = arena_printf(ev->arena,
                              "the induction step failed, which a tighter bound or a clause on "
                              "another measure may mend: %s",
                              reason);
    }
    if (guarantee->standing != CLAUSE_REFUTED)
        guarantee->reason = reason;
    if (verdict == VERDICT_REFUTED)
        confirm(ev, family, guarantee, scope, found);
    return proved;
}

// Once the recurrences are solved, a clause may follow from that with no hypothesis at all.
static bool prove_by_summary(Evaluator *ev, const OpenFamily *family, Guarantee *guarantee,
                             bool *sound) {
    const Term *member = recursion_solved_member(ev, family);
    if (!member)
        return false;
    Context outer = ev->context;
    g_autoptr(GArray) descents = g_array_new(FALSE, FALSE, sizeof(Descent));
    ev->context.descents = descents;
    ev->context.facts = formula_bool(ev->algebra, true);
    bool proved = prove_of(ev, family, guarantee, value_of(VALUE_NETWORK, member), sound);
    ev->context = outer;
    return proved;
}

// Clears `assumed` unless the clause is proved. False after an error.
static bool prove_guarantee(Evaluator *ev, const OpenFamily *family, Guarantee *guarantee) {
    bool sound = true;
    bool by_summary = prove_by_summary(ev, family, guarantee, &sound);
    bool proved = by_summary ||
                  (guarantee->assumed && family->definition->solved &&
                   estimate_proves_bound(ev, family, guarantee->condition)) ||
                  (guarantee->assumed && guarantee->standing == CLAUSE_OPEN &&
                   prove_of(ev, family, guarantee, family->value, &sound));
    proved =
        proved || (ev->thorough && !guarantee->constant && guarantee->standing == CLAUSE_OPEN &&
                   estimate_proves_params(ev, family, guarantee->condition));
    guarantee->assumed = proved;
    if (proved && (by_summary || ev->context.descents->len == 0)) // it rests on no hypothesis
        guarantee->standing = by_summary ? CLAUSE_PROVED_BY_INDUCTION : CLAUSE_PROVED;
    if (proved)
        guarantee->reason = guarantee->serves ? arena_printf(ev->arena, "with the constant %s",
                                                             number_text(ev, guarantee->serves))
                                              : NULL;
    return sound;
}

static bool is_hypothesis(const Guarantee *guarantee) {
    return guarantee->assumed && guarantee->standing == CLAUSE_OPEN;
}

static void drop_all(Definition *definition, const char *reason) {
    for (size_t i = 0; i < definition->guarantee_count; i++) {
        Guarantee *guarantee = &definition->guarantees[i];
        if (is_hypothesis(guarantee)) {
            guarantee->reason = reason;
            guarantee->assumed = false;
        }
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
    bool ends = family.value.kind &&
                (!*inductive || (matters && recursion_descends(ev, family.scope, NULL, NULL)));
    definition->total = ends && !ev->context.doubted;
    if (!ends || (ev->thorough && !definition->solved && ev->context.callees->len > 0))
        drop_all(definition, family.value.kind
                                 ? "no parameter is proved to fall at each recursive call; add one "
                                   "that counts the levels"
                                 : failure_reason(ev, "the body", failure));
    for (size_t i = 0; i < definition->guarantee_count; i++)
        if (is_hypothesis(&definition->guarantees[i]))
            sound = prove_guarantee(ev, &family, &definition->guarantees[i]) && sound;
    definition->meets_recursion |= family.value.kind && ev->context.callees->len > 0;
    family_close(ev, &family);
    return sound;
}

static bool prove_all(Evaluator *ev, Definition *definition) {
    for (size_t i = 0; i < definition->guarantee_count; i++)
        definition->guarantees[i].assumed = definition->guarantees[i].standing != CLAUSE_REFUTED;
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
        if (is_hypothesis(&definition->guarantees[i]))
            definition->guarantees[i].standing =
                inductive ? CLAUSE_PROVED_BY_INDUCTION : CLAUSE_PROVED;
    return true;
}

static bool has_open_clause(const Definition *definition) {
    for (size_t i = 0; i < definition->guarantee_count; i++)
        if (definition->guarantees[i].standing == CLAUSE_OPEN)
            return true;
    return false;
}

// Solving recurrences is quick beside proofs that fail for want of them, so the first proofs stop
// where they meet a recursion.
static bool prove_thoroughly(Evaluator *ev, Definition *definition) {
    bool sound = prove_all(ev, definition);
    if (sound && has_open_clause(definition) && definition->meets_recursion) {
        witness_search(ev, definition, false);
        induction_solve(ev, definition, induction_needs(definition));
        sound = prove_all(ev, definition);
    }
    if (sound)
        witness_search(ev, definition, true);
    return sound;
}

bool check_family(Evaluator *ev, Definition *definition) {
    for (size_t i = 0; i < definition->guarantee_count; i++) {
        if (definition->guarantees[i].standing != CLAUSE_REFUTED)
            definition->guarantees[i].standing = CLAUSE_OPEN;
        definition->guarantees[i].assumed = false;
    }
    if (ev->thorough) {
        // A definition's verdicts owe nothing to the work that others took.
        WorkLoan loan = work_lend(ev->algebra, ARITHMETIC_MAX_STEPS);
        bool sound = prove_thoroughly(ev, definition);
        work_repay(ev->algebra, loan);
        return sound;
    }
    bool sound = prove_all(ev, definition);
    if (sound && has_plain_parameters(definition))
        witness_search(ev, definition, false);
    return sound;
}
