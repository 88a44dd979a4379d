// O(g) is a constant times abs(g), and all those of one clause share the constant. It is a
// variable until the clause is proved, and then the number that the proof found.
#include "elaborate/big_o.h"

#include "elaborate/coerce.h"
#include "elaborate/describe.h"
#include "elaborate/obligation.h"
#include "elaborate/witness.h"
#include "symbolic/order.h"
#include "term/facts.h"

enum { FACTS_CONSTANT = 1024 };

static void register_calls(Evaluator *ev, Guarantee *guarantee, const Node *node) {
    if (!node)
        return;
    if (node->kind == NODE_CALL && node->children[0]->kind == NODE_NAME &&
        g_str_equal(node->children[0]->name, "O"))
        g_hash_table_insert(ev->orders, (gpointer)node, guarantee);
    for (size_t i = 0; i < node->count; i++)
        register_calls(ev, guarantee, node->children[i]);
}

void big_o_register(Evaluator *ev, Guarantee *guarantee) {
    register_calls(ev, guarantee, guarantee->condition);
}

Value big_o_run(Evaluator *ev, const Call *call, int variant G_GNUC_UNUSED) {
    Guarantee *guarantee = g_hash_table_lookup(ev->orders, call->node);
    if (!guarantee) {
        fail_here(ev, call->node->span, "O(...) has a meaning only in an 'ensures'");
        return NO_VALUE;
    }
    const Formula *rate = as_number(ev, call->arguments[0]);
    if (!rate)
        return NO_VALUE;
    if (!guarantee->constant)
        guarantee->constant = formula_variable(ev->algebra, "const", SORT_REAL);
    const Formula *constant = clause_is_proved(guarantee->standing) && guarantee->serves
                                  ? guarantee->serves
                                  : guarantee->constant;
    return value_of(VALUE_NUMBER, formula_multiply(ev->algebra, constant,
                                                   formula_unary(ev->algebra, FORMULA_ABS, rate)));
}

bool big_o_waits(const Guarantee *guarantee, const Formula *condition) {
    return guarantee->constant && formula_depends_on(condition, guarantee->constant);
}

static void refute_along_ray(Evaluator *ev, const Definition *definition, Guarantee *guarantee,
                             Counterexample ray) {
    guarantee->standing = CLAUSE_REFUTED;
    guarantee->witness = assignment_text(ev, ray.variables, ray.values, ray.count);
    guarantee->reason = "the ratio is proved to grow without bound with t";
    fail_here(ev, guarantee->condition->span, "for %s: '%s' ensures %s, but %s", guarantee->witness,
              definition->node->name, node_text(ev, guarantee->condition), guarantee->reason);
    failure_take(ev);
}

static OrderVerdict decide_rate(Evaluator *ev, const OpenFamily *family, const Formula *goal,
                                const Formula *constant) {
    Algebra *algebra = ev->algebra;
    const Formula *known = guards_known(ev);
    ProofQuestion bounded = facts_bound_measures(ev->terms, (ProofQuestion){goal, known}, constant);
    OrderVerdict order = order_decide(algebra, bounded.goal, bounded.known, constant,
                                      witness_question(ev, family, goal));
    const Formula *value = formula_integer(algebra, FACTS_CONSTANT);
    if (order.verdict == VERDICT_UNKNOWN && !formula_depends_on(known, constant) &&
        order_eases(algebra, goal, known, constant) &&
        facts_prove(ev->terms, formula_replace(algebra, goal, constant, value), known))
        return (OrderVerdict){.verdict = VERDICT_PROVED, .constant = value};
    return order;
}

Verdict big_o_settle(Evaluator *ev, const OpenFamily *family, Guarantee *guarantee,
                     const Formula *goal, Counterexample *found, const char **reason) {
    if (!ev->thorough) {
        *reason = "only 'nnc check' decides O(...)";
        return VERDICT_UNKNOWN;
    }
    OrderVerdict order = decide_rate(ev, family, goal, guarantee->constant);
    *reason = order.reason ? order.reason : *reason;
    guarantee->serves = order.constant;
    *found = order.counterexample;
    if (order.verdict != VERDICT_REFUTED || !order.ray)
        return order.verdict;
    // The formula alone decides, so it must rest on no hypothesis, and the members must exist.
    if (ev->context.descents->len == 0 && ev->context.warns)
        refute_along_ray(ev, family->definition, guarantee, order.counterexample);
    return VERDICT_UNKNOWN;
}
