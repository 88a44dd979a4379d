// Wording. A false condition is explained by evaluating its parts again, quietly, down to the
// comparison at fault.
#include "elaborate/describe.h"

#include <string.h>

#include "elaborate/arithmetic.h"
#include "elaborate/evaluate.h"
#include "elaborate/limits.h"
#include "elaborate/lists.h"
#include "numeric/decimal.h"
#include "symbolic/print.h"
#include "symbolic/valuation.h"

enum { SHORT_NUMBER = 24, SHORT_TEXT = 100, SHORT_LIST = 12, SHOWN_DIGITS = 10 };

const char *number_text(Evaluator *ev, const Formula *number) {
    const char *text = formula_brief(ev->algebra, number);
    if (strlen(text) <= SHORT_NUMBER || !formula_is_closed(number))
        return text;
    g_autoptr(Valuation) valuation = valuation_new(ev->algebra);
    const fmpq *near = valuation_rational(valuation, number, NULL);
    if (!near || (fmpz_is_one(fmpq_denref(near)) && strlen(text) <= SHORT_TEXT))
        return text;
    g_autoptr(GString) digits = g_string_new("");
    decimal_append_rational(digits, near, SHOWN_DIGITS, MPFR_RNDN);
    return arena_printf(ev->arena, "about %s", digits->str);
}

const char *shape_text(Evaluator *ev, const Term *term) {
    return arena_printf(ev->arena, "%s -> %s, of depth %s", number_text(ev, term->inputs),
                        number_text(ev, term->outputs), number_text(ev, term->depth));
}

const char *count_text(Evaluator *ev, const Formula *count, const char *noun) {

    return arena_printf(ev->arena, "%s %s%s", number_text(ev, count), noun,
                        formula_is_one(count) ? "" : "s");
}

static const char *list_text(Evaluator *ev, const List *list) {
    list = list->written ? list->written : list;
    if (list->kind != LIST_WRITTEN)
        return "a list";
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = 0; i < MIN(list->count, SHORT_LIST); i++) {
        Value item = list->items[i];
        g_string_append_printf(text, "%s%s", i ? ", " : "",
                               item.kind == VALUE_LIST ? "[...]" : value_text(ev, item));
    }
    return arena_printf(ev->arena, "[%s%s]", text->str, list->count > SHORT_LIST ? ", ..." : "");
}

const char *value_text(Evaluator *ev, Value value) {
    switch (value.kind) {
    case VALUE_NUMBER:
    case VALUE_UNKNOWN:
    case VALUE_MAYBE_NUMBER:
        return number_text(ev, value.formula);
    case VALUE_BOOL:
        return formula_brief(ev->algebra, value.formula);
    case VALUE_LIST:
        return list_text(ev, value.list);
    default:
        return value_kind_name(value.kind);
    }
}

const char *node_text(Evaluator *ev, const Node *node) {
    Span span = node->span;
    span.end = MIN(span.end, span.start + 4 * SHORT_TEXT);
    const char *text = span_text(ev->arena, span);
    bool cut = strlen(text) > SHORT_TEXT || span.end < node->span.end;
    return cut ? arena_printf(ev->arena, "%.*s...", SHORT_TEXT, text) : text;
}

const char *requirement_comment(Evaluator *ev, const Node *condition) {
    Span span = condition->span;
    const char *rest = span.source->text + span.end;
    rest += strspn(rest, ", ");
    if (!span.source->builtin || *rest != '#')
        return NULL;
    return g_strstrip(arena_printf(ev->arena, "%.*s", (int)strcspn(rest + 1, "\n"), rest + 1));
}

static void describe_operand(Evaluator *ev, Operand operand, GString *out) {
    if (operand.value.kind == VALUE_LIST)
        list_written(ev, operand.value.list, operand.span);
    const char *written = node_text(ev, operand.node);
    const char *value = value_text(ev, operand.value);
    if (operand.node->kind != NODE_NUMBER && !g_str_equal(written, value))
        g_string_append_printf(out, "%s%s is %s", out->len ? " and " : "", written, value);
}

static bool find_fault(Evaluator *ev, const Node *node, const Scope *scope, GString *out);

static bool is_false(Evaluator *ev, const Node *node, const Scope *scope) {
    Value value = evaluate_node(ev, node, scope);
    return value.kind == VALUE_BOOL && value.formula->kind == FORMULA_FALSE;
}

static void find_false_link(Evaluator *ev, const Node *chain, const Scope *scope, GString *out) {
    for (size_t i = 1; i < chain->count; i++) {
        Operand left = evaluate_operand(ev, chain->children[i - 1], scope);
        Operand right = evaluate_operand(ev, chain->children[i], scope);
        const Formula *link = compare_values(ev, chain->children[i]->joiner, left, right);
        if (link && (link->kind == FORMULA_FALSE || chain->count == 2)) {
            describe_operand(ev, left, out);
            describe_operand(ev, right, out);
            return;
        }
    }
}

static bool find_false_item(Evaluator *ev, const Node *generator, size_t clause, const Scope *scope,
                            GString *out) {
    if (clause == generator->count)
        return find_fault(ev, generator->children[0], scope, out);
    const Node *loop = generator->children[clause];
    if (loop->kind == NODE_FILTER)
        return !is_false(ev, loop->children[0], scope) &&
               find_false_item(ev, generator, clause + 1, scope, out);
    List *list = as_list(ev, evaluate_operand(ev, loop->children[0], scope));
    list = list ? list_written(ev, list, loop->span) : NULL;
    for (size_t i = 0; list && i < list->count; i++) {
        const Scope *inner = scope_bind(ev->arena, scope, loop->name, list->items[i]);
        if (find_false_item(ev, generator, clause + 1, inner, out)) {
            g_string_append_printf(out, "%s %s = %s", out->len ? " at" : "that fails at",
                                   loop->name, value_text(ev, list->items[i]));
            return true;
        }
    }
    return false;
}

static bool is_all_of_generator(const Node *node) {
    return node->kind == NODE_CALL && node->count == 2 && node->children[0]->kind == NODE_NAME &&
           g_str_equal(node->children[0]->name, "all") && node->children[1]->kind == NODE_GENERATOR;
}

static void describe_fault(Evaluator *ev, const Node *node, const Scope *scope, GString *out) {
    node = node_unwrap(node);
    if (is_all_of_generator(node)) {
        find_false_item(ev, node->children[1], 1, scope, out);
    } else if (node->kind == NODE_CHAIN && operator_compares(node->children[1]->joiner)) {
        find_false_link(ev, node, scope, out);
    } else if (node->kind == NODE_CHAIN && node->children[1]->joiner == OPERATOR_AND) {
        for (size_t i = 0; i < node->count; i++)
            if (find_fault(ev, node->children[i], scope, out))
                return;
    }
}

static bool find_fault(Evaluator *ev, const Node *node, const Scope *scope, GString *out) {
    if (!is_false(ev, node, scope))
        return false;
    describe_fault(ev, node, scope, out);
    return true;
}

const char *explain_warning(Evaluator *ev, const Node *condition, const Scope *scope) {
    g_autoptr(GString) out = g_string_new("");
    Attempt attempt = attempt_begin(ev, BUDGET_FAMILY_STEPS, true);
    Trial trial = trial_begin(ev);
    describe_fault(ev, condition, scope, out);
    trial_end(ev, trial);
    attempt_end(ev, attempt);
    return out->len ? arena_printf(ev->arena, ", but %s", out->str) : "";
}

const char *explain_condition(Evaluator *ev, const Node *condition, const Scope *scope) {
    return ev->excuse.kind == FAILURE_REPORTED ? explain_warning(ev, condition, scope) : "";
}
