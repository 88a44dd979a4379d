// A claim is tried with only proved claims standing for their parts, and then with any, which are
// then tried in turn. A condition on the parameters that the run meets is taken both ways. A
// recursive call has its own claim, by induction; so has all but the last of some repeats.
#include "elaborate/by_parts.h"

#include "elaborate/describe.h"
#include "elaborate/family.h"
#include "elaborate/limits.h"
#include "elaborate/obligation.h"
#include "elaborate/recursion.h"
#include "elaborate/wires.h"
#include "symbolic/algebra.h"
#include "symbolic/interval.h"
#include "symbolic/print.h"
#include "symbolic/prove.h"
#include "symbolic/work.h"
#include "term/limits.h"

enum { MOST_SPLITS = 3, MOST_DEBTS = 64, PARTS_WORK = 4000000 };

typedef struct {
    const Term *network, *kept; // the second is NULL unless it is a `keeps`
    Promise promise;
    // For the promise, and for the network. They are set for a part, and in an induction.
    const WireBinding *bindings, *network_bindings;
} PartsClaim;

typedef struct {
    Context outer;
    Attempt attempt;
    WorkLoan loan;
} PartsSession;

// Nothing in it is an error, or takes steps from the rest of the run.
static PartsSession session_begin(Evaluator *ev, const Formula *assumptions) {
    PartsSession session = {context_enter(ev), attempt_begin(ev, BUDGET_FAMILY_STEPS, true),
                            work_lend(ev->algebra, PARTS_WORK)};
    ev->context.family = true;
    ev->context.assumptions = assumptions;
    return session;
}

static void session_end(Evaluator *ev, PartsSession session) {
    work_repay(ev->algebra, session.loan);
    attempt_end(ev, session.attempt);
    ev->context = session.outer;
    failure_take(ev);
}

// With the same settings and findings, but no unknowns.
static WireRun run_afresh(WireRun run, const Formula *assumptions) {
    Evaluator *ev = run.ev;
    run.context = ev->context;
    run.assumptions = assumptions;
    run.facts = formula_bool(ev->algebra, true);
    run.unknowns = variables_none(ev->algebra);
    run.sizes = arena_hash_table(ev->arena, NULL, NULL);
    run.errors = arena_pointer_array(ev->arena);
    run.applications = arena_pointer_array(ev->arena);
    run.doubt = NULL;
    run.obstacle = run.strayed = NULL;
    return run;
}

// A condition on the parameters alone is checked when a member is built.
static bool has_value(WireRun *run, const Wires *wanted, const Formula *target) {
    Algebra *algebra = run->ev->algebra;
    while (wanted->needs && wanted->needs->len > 0) {
        const Formula *need = g_ptr_array_steal_index_fast(wanted->needs, 0);
        if (wires_vary(run, need) && !wires_prove(run, need))
            return false;
    }
    return !target->partial ||
           surely_defined(algebra, target, formula_and(algebra, run->assumptions, run->facts));
}

static bool prove_output(WireRun *run, const PartsClaim *claim, Wires *ours, Wires *wanted,
                         const Formula *position) {
    Algebra *algebra = run->ev->algebra;
    const Formula *value = wires_at(run, ours, position);
    const Formula *target = value ? wires_at(run, wanted, position) : NULL;
    if (!target)
        return false;
    if (!has_value(run, wanted, target))
        return wires_fail(run, "its target may have no value at some point");
    const Formula *gap = formula_subtract(algebra, value, target);
    const Formula *within = claim->kept ? formula_integer(algebra, 0)
                                        : wires_bind(run, claim->bindings, claim->promise.within);
    if (wires_prove_near(run, value, target, within))
        return true;
    const Formula *size = run->used_claims ? wires_size(run, gap) : NULL;
    return size ? wires_fail(
                      run, "its parts bound the error only by %s",
                      formula_brief(algebra, formula_simplify(algebra, size, run->assumptions)))
                : wires_fail(run, "the prover did not bound the difference from the target");
}

// The label of a network's own claim is not a part of it.
static bool prove_once(WireRun *run, const PartsClaim *claim) {
    const Term *network = claim->network;
    const WireBinding *bindings = claim->bindings;
    const Formula *outputs = wires_bind(run, bindings, network->outputs);
    Domain domain = claim->promise.domain;
    const Formula **ends = ARENA_NEW(run->ev->arena, const Formula *, 2 * domain.count);
    for (size_t i = 0; i < 2 * domain.count; i++)
        ends[i] = wires_bind(run, bindings, domain.ends[i]);
    domain.ends = ends;
    Wires *inputs = wires_inputs(run, wires_bind(run, bindings, network->inputs), domain);
    Wires *ours = wires_apply(run, network, claim->network_bindings, inputs);
    Wires *wanted = !ours ? NULL
                    : claim->kept
                        ? wires_apply(run, claim->kept, NULL, inputs)
                        : wires_target(run, claim->promise.goal, outputs, bindings, inputs);
    const GPtrArray *positions = wanted ? wires_positions(run, outputs) : NULL;
    for (guint i = 0; positions && i < positions->len; i++)
        if (!prove_output(run, claim, ours, wanted, positions->pdata[i]))
            return false;
    return positions != NULL;
}

static bool prove_cases(WireRun *run, const PartsClaim *claim, const Formula *assumptions,
                        int splits) {
    Algebra *algebra = run->ev->algebra;
    *run = run_afresh(*run, assumptions);
    if (prove_once(run, claim))
        return true;
    const Formula *doubt = run->doubt;
    return doubt && splits < MOST_SPLITS &&
           prove_cases(run, claim, formula_and(algebra, assumptions, doubt), splits + 1) &&
           prove_cases(run, claim, formula_and(algebra, assumptions, formula_not(algebra, doubt)),
                       splits + 1);
}

static bool prove_claim(WireRun *run, const PartsClaim *claim, const Formula *assumptions);

// Whether each claim that was trusted is proved too.
static bool pay_debts(const WireRun *run, WireRun settings) {
    for (guint i = 0; i < run->debts->len; i++) {
        WireDebt debt = g_array_index(run->debts, WireDebt, i);
        bool paid = false;
        for (guint k = 0; k < settings.paid->len; k++)
            paid |= memcmp(&debt, &g_array_index(settings.paid, WireDebt, k), sizeof debt) == 0;
        WireRun part = settings;
        PartsClaim claim = {debt.labelled->parts[0], NULL, promise_of(run->ev, debt.labelled),
                            debt.bindings, debt.bindings};
        if (!paid && (settings.paid->len >= MOST_DEBTS || settings.nesting > MOST_DEBTS ||
                      !prove_claim(&part, &claim, debt.assumptions) ||
                      part.standing != STANDING_PROVED || part.rounds))
            return false;
        if (!paid)
            g_array_append_val(settings.paid, debt);
    }
    return true;
}

// A network that ends in repeat(f, k), and has no other k, is f after the same network at k - 1.
// The claim is then tried for all k from 0, whatever is required of k.
static bool prove_by_repeats(WireRun *run, const PartsClaim *claim, const Formula *assumptions) {
    Evaluator *ev = run->ev;
    Algebra *algebra = ev->algebra;
    const Term *network = claim->network;
    bool chained = network->kind == TERM_COMBINE && network->operation == GRAPH_COMPOSE;
    const Term *last = chained ? network->parts[0] : network;
    const Formula *k = last->kind == TERM_REPEAT ? last->formulas[0] : NULL;
    if (!k || k->kind != FORMULA_VARIABLE || variables_contain(last->parts[0]->variables, k))
        return false;
    for (size_t i = 1; chained && i < network->part_count; i++)
        if (variables_contain(network->parts[i]->variables, k))
            return false;
    const Formula *rest = formula_bool(algebra, true);
    Operands facts = operands_of(FORMULA_AND, &assumptions);
    for (size_t i = 0; i < facts.count; i++)
        if (!formula_depends_on(facts.items[i], k))
            rest = formula_and(algebra, rest, facts.items[i]);
    // The chain of steps must not pass through a pole.
    Domain domain = claim->promise.domain;
    for (size_t i = 0; i <= 2 * domain.count; i++)
        if (!surely_defined(algebra, i ? domain.ends[i - 1] : claim->promise.within, rest))
            return false;
    const Formula *t = formula_variable(algebra, k->name, SORT_NAT);
    WireBinding *at = ARENA_NEW(ev->arena, WireBinding, 3);
    at[0] = (WireBinding){k, formula_integer(algebra, 0), NULL};
    at[1] = (WireBinding){k, t, NULL};
    at[2] = (WireBinding){k, formula_offset(algebra, t, 1), NULL};
    Promise hypothesis = claim->promise;
    hypothesis.standing = STANDING_PROVED;
    const Term *parts[] = {last->parts[0], promise_label(ev, network, hypothesis)};
    PartsClaim base = {network, NULL, claim->promise, at, at};
    PartsClaim step = {term_combine(ev->terms, GRAPH_COMPOSE, parts, 2, NULL), NULL, claim->promise,
                       at + 2, at + 1};
    WireRun first = *run;
    if (!prove_claim(&first, &base, rest) || first.standing != STANDING_PROVED ||
        !prove_claim(run, &step, rest))
        return false;
    run->rounds |= first.rounds;
    return true;
}

// What a `keeps` keeps is first only named, and then looked into. `run` holds the findings.
static bool prove_claim(WireRun *run, const PartsClaim *claim, const Formula *assumptions) {
    Arena *arena = run->ev->arena;
    run->paid = run->paid ? run->paid : arena_array(arena, sizeof(WireDebt));
    run->nesting++;
    PartsSession session = session_begin(run->ev, assumptions);
    WireRun settings = *run;
    bool proved = false;
    for (int round = 0; round < 2 && !proved; round++) {
        *run = settings;
        run->standing = STANDING_PROVED;
        run->uses_claims = !claim->kept;
        run->trusts = round == 1;
        run->unread = round == 0 ? claim->kept : NULL;
        run->debts = arena_array(arena, sizeof(WireDebt));
        run->indices = arena_pointer_array(arena);
        proved = prove_cases(run, claim, assumptions, 0);
    }
    session_end(run->ev, session);
    if (!proved && !claim->kept && !claim->bindings &&
        prove_by_repeats(&settings, claim, assumptions)) {
        *run = settings;
        return true;
    }
    if (proved && run->standing != STANDING_PROVED && pay_debts(run, settings))
        run->standing = STANDING_PROVED;
    return proved;
}

static void report_outcome(Evaluator *ev, ClauseReport *report, const WireRun *run, bool follows) {
    if (!follows) {
        report->reason = arena_printf(ev->arena, "%sit does not follow by parts: %s",
                                      report->standing == CLAUSE_LEMMA ? "a paper's lemma; " : "",
                                      run->strayed ? run->strayed : run->obstacle);
    } else if (run->rounds) {
        report->reason = "it follows by parts for exact weights, but irrational ones are rounded; "
                         "write them with 'rational'";
    } else if (run->standing != STANDING_PROVED) {
        report->standing = run->standing == STANDING_LEMMA ? CLAUSE_LEMMA : report->standing;
        report->reason =
            arena_printf(ev->arena, "it follows by parts from the claim of '%s', %s", run->rests_on,
                         run->standing == STANDING_LEMMA ? "a paper's lemma" : "which is open");
    } else {
        report->standing = CLAUSE_PROVED;
        report->reason = "by parts";
    }
}

// The proof is for rational parameters, so a call must have such: numbers, and what the family has.
static bool stays_in_family(const OpenFamily *family, const Scope *call) {
    const Node *parameters = family->definition->function.parameters;
    for (size_t i = 0; i < parameters->count; i++) {
        Value given = scope_find(call, parameters->children[i]->name)->value;
        if (given.identity !=
                scope_find(family->scope, parameters->children[i]->name)->value.identity &&
            !(given.kind == VALUE_NUMBER && wires_stay_rational(given.formula)))
            return false;
    }
    return true;
}

// The claim of each recursive call; NULL if there is no induction. The same call may occur under
// other conditions, so each is read with nothing assumed.
static GHashTable *hypotheses_of(Evaluator *ev, const OpenFamily *family) {
    const GArray *descents = ev->context.descents;
    guint count = descents->len;
    if (count == 0 || !recursion_descends(ev, family->scope, NULL, NULL))
        return NULL;
    Definition *definition = family->definition->function.definition;
    GHashTable *hypotheses = arena_hash_table(ev->arena, NULL, NULL);
    for (guint i = 0; i < count; i++) {
        const Scope *scope = g_array_index(descents, Descent, i).scope;
        if (!stays_in_family(family, scope))
            return NULL;
        Context outer = ev->context;
        trial_begin(ev);
        ev->context.assumptions = ev->context.facts = formula_bool(ev->algebra, true);
        ev->context.warns = false;
        const Term *call = recursion_named_member(ev, definition, scope), *kept = NULL;
        Promise *promise = ARENA_NEW(ev->arena, Promise, 1);
        if (promise_read_back(ev, definition->node, scope, call, promise, &kept) && kept == call)
            g_hash_table_insert(hypotheses, (gpointer)call->formulas[0], promise);
        promise->standing = STANDING_PROVED;
        ev->context = outer;
    }
    return hypotheses;
}

void by_parts_prove_clause(Evaluator *ev, ClauseReport *report, BuiltProver *prover, void *data) {
    start_run(ev);
    Attempt quiet = attempt_begin(ev, BUDGET_FAMILY_STEPS, true);
    ev->context.sample = true;
    OpenFamily family = family_open(ev, report->owner, NULL);
    PartsClaim claim = {0};
    if (family.value.kind == VALUE_NETWORK)
        claim.network = promise_read_back(ev, report->owner->node, family.scope, family.value.term,
                                          &claim.promise, &claim.kept);
    const Formula *assumptions = guards_known(ev);
    GHashTable *hypotheses =
        claim.network && report->kind == CLAUSE_APPROXIMATES ? hypotheses_of(ev, &family) : NULL;
    family_close(ev, &family);
    attempt_end(ev, quiet);
    failure_take(ev);
    claim.kept = report->kind == CLAUSE_KEEPS ? claim.kept : NULL;
    WireRun run = {.ev = ev,
                   .hypotheses = hypotheses,
                   .prover = prover,
                   .data = data,
                   .obstacle = "the network has no formula in its parameters"};
    bool stated = claim.network && (claim.kept || claim.promise.goal);
    bool follows = stated && prove_claim(&run, &claim, assumptions);
    report_outcome(ev, report, &run, follows);
}

static bool has_claimed_part(Evaluator *ev, const Term *term, GHashTable *seen) {
    if (!g_hash_table_add(seen, (gpointer)term))
        return false;
    bool found = term->kind == TERM_LABEL && promise_of(ev, term).goal;
    for (size_t i = 0; !found && i < term->part_count; i++)
        found = has_claimed_part(ev, term->parts[i], seen);
    return found;
}

// The target is the network with no errors, and the bound is the size of the rest.
static bool derive_once(WireRun *run, Family *family, Domain domain) {
    Evaluator *ev = run->ev;
    Algebra *algebra = ev->algebra;
    const Term *network = family->term;
    Wires *outputs = wires_apply(run, network, NULL, wires_inputs(run, network->inputs, domain));
    const GPtrArray *positions = outputs ? wires_positions(run, network->outputs) : NULL;
    const Formula *within = formula_integer(algebra, 0);
    g_autoptr(GString) text = g_string_new("");
    for (guint i = 0; positions && i < positions->len; i++) {
        const Formula *value = wires_at(run, outputs, positions->pdata[i]);
        const Formula *target = value ? wires_without_errors(run, value) : NULL;
        const Formula *size =
            value ? wires_size(run, formula_subtract(algebra, value, target)) : NULL;
        if (!size || !formula_is_closed(positions->pdata[i]))
            return false;
        within = i ? formula_binary(algebra, FORMULA_MAX, within, size) : size;
        g_string_append_printf(text, "%s%s", i ? ", " : "",
                               formula_brief(algebra, wires_tidy(run, target)));
    }
    if (!positions || run->strayed || !(run->used_claims || run->errors->len > 0))
        return false;
    family->claim.within = formula_simplify(algebra, within, run->assumptions);
    family->claim.target = arena_printf(ev->arena, positions->len > 1 ? "[%s]" : "%s", text->str);
    family->claim.domain = intervals_text(ev, domain);
    return true;
}

// That of the part that runs first.
static Domain first_domain(Evaluator *ev, const Term *term) {
    while (promise_of(ev, term).domain.count == 0 &&
           (term->kind == TERM_SCALE ||
            (term->kind == TERM_COMBINE && term->operation != GRAPH_PARALLEL)))
        term = term->parts[term->part_count - 1];
    return promise_of(ev, term).domain;
}

// With no domain of its own, it is derived on the first of a few where every part stays in its own.
static bool derive_claim(WireRun *run, Family *family) {
    Evaluator *ev = run->ev;
    const Formula **ends = ARENA_NEW(ev->arena, const Formula *, 4);
    for (slong i = 0; i < 4; i++)
        ends[i] = formula_integer(ev->algebra, i % 2 ? 1 : i / 2 - 1);
    Domain domains[] = {
        first_domain(ev, family->term), {1, ends, true, NULL}, {1, ends + 2, true, NULL}};
    size_t end = promise_of(ev, family->term).domain.count ? 1 : G_N_ELEMENTS(domains);
    PartsSession session = session_begin(ev, family->assumptions);
    WireRun settings = *run;
    bool derived = false;
    for (size_t i = domains[0].count ? 0 : 2; i < 2 * end && !derived; i++) {
        *run = run_afresh(settings, family->assumptions);
        run->standing = STANDING_PROVED;
        run->uses_claims = true;
        run->trusts = i % 2;
        run->debts = arena_array(ev->arena, sizeof(WireDebt));
        derived = derive_once(run, family, domains[i / 2]);
    }
    session_end(ev, session);
    return derived;
}

void by_parts_settle_family(Evaluator *ev, Family *family, BuiltProver *prover, void *data) {
    if (!family->term || family->term->height > TERM_HEIGHT_LIMIT)
        return;
    start_run(ev);
    PartsClaim claim = {family->term, NULL, promise_of(ev, family->term), NULL, NULL};
    WireRun run = {.ev = ev, .prover = prover, .data = data};
    if (claim.promise.goal) {
        claim.network = family->term->parts[0];
        if (family->claim.standing != STANDING_PROVED &&
            prove_claim(&run, &claim, family->assumptions) && !run.rounds &&
            run.standing > family->claim.standing) {
            family->claim.standing = run.standing;
            family->claim.assumes = NULL;
        }
        return;
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    if (!has_claimed_part(ev, family->term, seen) || !derive_claim(&run, family))
        return;
    family->claim.standing = run.rounds ? STANDING_CLAIMED : run.standing;
    family->claim.assumes = run.rounds ? "rounding the irrational weights adds no error" : NULL;
}
