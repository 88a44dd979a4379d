// Folding a list without writing it out. The list is cut into parts: single items, and generators,
// each folded once with its index free. A generator that may be empty gives a part that is present
// only under a condition, since most operations on networks have no neutral element.
#include "elaborate/fold.h"

#include "elaborate/arithmetic.h"
#include "elaborate/evaluate.h"
#include "elaborate/limits.h"
#include "elaborate/lists.h"
#include "elaborate/networks.h"
#include "elaborate/obligation.h"
#include "symbolic/algebra.h"

typedef struct {
    Operand operand;
    const Formula *present;
} FoldPart;

typedef struct {
    Evaluator *ev;
    Fold fold;
    Span span;
} Folding;

static const struct {
    const char *verb;
    ScalarOp arithmetic;
    GraphKind operation;
} folds[] = {
    [FOLD_SUM] = {"add", SCALAR_ADD, GRAPH_SUM},
    [FOLD_PRODUCT] = {"multiply", SCALAR_MULTIPLY, 0},
    [FOLD_MIN] = {"take the least of", SCALAR_MIN, 0},
    [FOLD_MAX] = {"take the greatest of", SCALAR_MAX, 0},
    [FOLD_COMPOSE] = {"compose", 0, GRAPH_COMPOSE},
    [FOLD_PARALLEL] = {"put in parallel", 0, GRAPH_PARALLEL},
    [FOLD_MERGE] = {"merge", 0, GRAPH_MERGE},
};

static bool folds_networks(Fold fold, Value operand) {
    return fold >= FOLD_COMPOSE || (fold == FOLD_SUM && operand.kind == VALUE_NETWORK);
}

static Value fold_conditions(Evaluator *ev, Fold fold, const Operand *operands, size_t count) {
    g_autofree const Formula **conditions = g_new(const Formula *, count);
    for (size_t i = 0; i < count; i++) {
        conditions[i] = as_condition(ev, operands[i]);
        if (!conditions[i])
            return NO_VALUE;
    }
    FormulaKind kind = fold == FOLD_ALL ? FORMULA_AND : FORMULA_OR;
    return value_of(VALUE_BOOL, formula_apply(ev->algebra, kind, conditions, count));
}

Value fold_operands(Evaluator *ev, Fold fold, const Operand *operands, size_t count, Span span) {
    if (fold == FOLD_ALL || fold == FOLD_ANY)
        return fold_conditions(ev, fold, operands, count);
    bool traced = false;
    for (size_t i = 0; i < count; i++) {
        if (folds_networks(fold, operands[i].value))
            return value_of(VALUE_NETWORK,
                            network_combine(ev, folds[fold].operation, operands, count, span));
        traced = traced || operands[i].value.kind == VALUE_TRACE;
    }
    Node place = {.span = span}; // a trace keeps its origin for later messages
    const Node *origin = traced ? arena_copy(ev->arena, &place, 1, sizeof place) : &place;
    return apply_scalar(ev, folds[fold].arithmetic, operands, count, origin);
}

// The fold of two parts: both, the second alone, or the first alone, as they are present.
typedef struct {
    const Folding *folding;
    FoldPart parts[2];
} Pair;

static Value pair_given_second(Evaluator *ev, const void *data, size_t side) {
    const Pair *pair = data;
    Operand both[] = {pair->parts[0].operand, pair->parts[1].operand};
    return side == 0 ? fold_operands(ev, pair->folding->fold, both, 2, pair->folding->span)
                     : both[1].value;
}

static Value pair_value(Evaluator *ev, const void *data, size_t side) {
    const Pair *pair = data;
    return side == 0 ? choose_branch(ev, pair->parts[0].present, pair_given_second, pair,
                                     pair->folding->span)
                     : pair->parts[0].operand.value;
}

// Folds at least one part.
static FoldPart reduce(const Folding *folding, const GArray *gathered) {
    Evaluator *ev = folding->ev;
    const FoldPart *parts = (const FoldPart *)gathered->data;
    size_t sure = 0;
    g_autofree Operand *operands = g_new(Operand, gathered->len);
    for (; sure < gathered->len && parts[sure].present->kind == FORMULA_TRUE; sure++)
        operands[sure] = parts[sure].operand;
    FoldPart result = parts[0];
    if (sure > 0) {
        result.operand = operand_inside(
            fold_operands(ev, folding->fold, operands, sure, folding->span), folding->span);
    }
    for (size_t i = MAX(sure, 1); i < gathered->len && result.operand.value.kind; i++) {
        Pair pair = {folding, {result, parts[i]}};
        Value value = choose_branch(ev, parts[i].present, pair_value, &pair, folding->span);
        result.operand = operand_inside(value, folding->span);
        result.present = formula_or(ev->algebra, result.present, parts[i].present);
    }
    return result;
}

static Value over_numbers(const Folding *folding, IndexRange range, Operand body) {
    static const FormulaKind kinds[] = {
        [FOLD_SUM] = FORMULA_SUM_OVER, [FOLD_PRODUCT] = FORMULA_PRODUCT_OVER,
        [FOLD_MIN] = FORMULA_MAX_OVER, [FOLD_MAX] = FORMULA_MAX_OVER,
        [FOLD_ALL] = FORMULA_ALL_OVER, [FOLD_ANY] = FORMULA_ALL_OVER,
    };
    Evaluator *ev = folding->ev;
    Fold fold = folding->fold;
    bool logical = fold == FOLD_ALL || fold == FOLD_ANY;
    bool open = fold == FOLD_SUM && value_kind_is_open(body.value);
    const Formula *item = logical ? as_condition(ev, body)
                          : open  ? as_possible_number(ev, body)
                                  : as_number(ev, body);
    if (!item)
        return NO_VALUE;
    const Formula *(*dual)(Algebra *, const Formula *) = logical ? formula_not : formula_negate;
    bool by_dual = fold == FOLD_MIN || fold == FOLD_ANY;
    const Formula *result =
        formula_over(ev->algebra, kinds[fold], range, by_dual ? dual(ev->algebra, item) : item);
    result = require_defined(ev, by_dual ? dual(ev->algebra, result) : result, &range.index, 1,
                             body.span);
    return value_of(logical ? VALUE_BOOL : open ? VALUE_MAYBE_NUMBER : VALUE_NUMBER, result);
}

static bool gather(const Folding *folding, List *list, bool nested, const Node *node,
                   GArray *parts);

static GArray *parts_new(void) {
    return g_array_new(FALSE, FALSE, sizeof(FoldPart));
}

// The fold of the inner lists of a generator with several `for`s, at one index of the outer.
// It succeeds with no value if they are empty at every index.
static bool fold_inner(const Folding *folding, Operand *body) {
    g_autoptr(GArray) parts = parts_new();
    if (!gather(folding, body->value.list, false, NULL, parts))
        return false;
    body->value = NO_VALUE;
    if (parts->len == 0)
        return true;
    FoldPart part = reduce(folding, parts);
    body->value = part.operand.value;
    return body->value.kind && (part.present->kind == FORMULA_TRUE ||
                                fail_needing(folding->ev, body->span, part.present));
}

// Whether a `requires` gives a dimension or the depth of this item, at each index of the range.
static bool is_required_network(Evaluator *ev, IndexRange range, const Formula *item) {
    Algebra *algebra = ev->algebra;
    const Term *network = term_opaque(ev->terms, item, NULL, NULL, NULL);
    const Formula *ends[] = {network->inputs, network->outputs, network->depth};
    Operands facts = operands_of(FORMULA_AND, &ev->context.assumptions);
    for (size_t i = 0; i < facts.count; i++) {
        const Formula *fact = facts.items[i];
        if (fact->kind != FORMULA_ALL_OVER || fact->args[1] != range.low ||
            fact->args[2] != range.high || fact->args[3]->kind != FORMULA_IS_ZERO)
            continue;
        const Formula *gap =
            formula_replace(algebra, fact->args[3]->args[0], fact->args[0], range.index);
        for (size_t j = 0; j < G_N_ELEMENTS(ends); j++)
            if (!formula_is_zero(coefficient_of(algebra, gap, ends[j])))
                return true;
    }
    return false;
}

// Folds a generator whose index is free under the innermost guard.
static bool gather_free(const Folding *folding, List *list, bool nested, const Formula *present,
                        GArray *parts) {
    Evaluator *ev = folding->ev;
    IndexRange range = ev->context.guard->range;
    Span span = folding->span;
    Operand body = operand_inside(list_item(ev, list, range.index, span), span);
    if (!body.value.kind || (nested && !fold_inner(folding, &body)))
        return false;
    if (!body.value.kind)
        return true;
    if (body.value.kind == VALUE_TRACE)
        return fail_needing(ev, span, range.index);
    if (list->node && list->node->kind == NODE_GENERATOR && !nested)
        body = operand_of(body.value, list->node->children[0]);

    Fold fold = folding->fold;
    bool networks =
        folds_networks(fold, body.value) ||
        (fold == FOLD_SUM && body.value.kind == VALUE_UNKNOWN && body.value.formula->count > 0 &&
         is_required_network(ev, range, body.value.formula));
    Value value =
        networks ? value_of(VALUE_NETWORK, network_generate(ev, folds[fold].operation, range, body))
                 : over_numbers(folding, range, body);
    bool neutral = networks ? fold == FOLD_COMPOSE : fold != FOLD_MIN && fold != FOLD_MAX;
    FoldPart part = {operand_inside(value, span),
                     neutral ? formula_bool(ev->algebra, true) : present};
    g_array_append_val(parts, part);
    return value.kind != VALUE_NONE;
}

static bool gather_written(const Folding *folding, const List *list, bool nested, const Node *node,
                           GArray *parts) {
    bool literal = node && node->kind == NODE_LIST && node->count == list->count;
    for (size_t i = 0; i < list->count; i++) {
        if (nested && !gather(folding, list->items[i].list, false, NULL, parts))
            return false;
        FoldPart part = {literal ? operand_of(list->items[i], node->children[i])
                                 : operand_inside(list->items[i], folding->span),
                         formula_bool(folding->ev->algebra, true)};
        if (!nested)
            g_array_append_val(parts, part);
    }
    return spend_steps(folding->ev, folding->span, list->count);
}

// The last part is a composition that may be empty, and is then an `eye`. Its body was evaluated
// for a range with items, so the dimension of that `eye` has to be found without assuming any.
static bool allow_for_empty(const Folding *folding, List *list, bool nested, const Formula *present,
                            GArray *parts) {
    Evaluator *ev = folding->ev;
    Value *whole = &g_array_index(parts, FoldPart, parts->len - 1).operand.value;
    g_autoptr(GArray) empty = parts_new();
    Guard absent, range;
    guard_open(ev, &absent, formula_not(ev->algebra, present));
    Attempt attempt = attempt_begin(ev, BUDGET_FAMILY_STEPS, true);
    guard_open_range(ev, &range, list->index_name, list->low,
                     formula_offset(ev->algebra, list->low, -1));
    bool folded = gather_free(folding, list, nested, present, empty) && empty->len > 0;
    guard_close(ev, &range);
    attempt_end(ev, attempt);
    const Formula *dimension =
        folded ? g_array_index(empty, FoldPart, 0).operand.value.term->outputs : NULL;
    bool alike =
        folded &&
        guards_decide(ev, formula_equal(ev->algebra, dimension, whole->term->outputs))->kind ==
            FORMULA_TRUE;
    guard_close(ev, &absent);
    if (folded && !alike)
        whole->term =
            term_if(ev->terms, present, whole->term, term_eye(ev->terms, dimension, NULL));
    return folded || fail_needing(ev, folding->span, present);
}

static bool gather_indexed(const Folding *folding, List *list, bool nested, GArray *parts) {
    Evaluator *ev = folding->ev;
    const Formula *present = guards_decide(ev, formula_at_most(ev->algebra, list->low, list->high));
    if (present->kind == FORMULA_FALSE && folding->fold != FOLD_COMPOSE)
        return true;
    guint before = parts->len;
    Guard guard;
    guard_open_range(ev, &guard, list->index_name, list->low,
                     present->kind == FORMULA_FALSE ? formula_offset(ev->algebra, list->low, -1)
                                                    : list->high);
    bool folded = gather_free(folding, list, nested, present, parts);
    guard_close(ev, &guard);
    if (folded && folding->fold == FOLD_COMPOSE && !formula_is_closed(present) &&
        parts->len > before)
        return allow_for_empty(folding, list, nested, present, parts);
    if (folded || !failure_take_need(ev, guard.range.index))
        return folded;
    g_array_set_size(parts, before);
    list = list_written(ev, list, folding->span);
    return list && gather_written(folding, list, nested, NULL, parts);
}

// Adds the parts of `list`; if `nested`, those of each of its items.
static bool gather(const Folding *folding, List *list, bool nested, const Node *node,
                   GArray *parts) {
    if (!depth_enter(folding->ev, folding->span))
        return false;
    bool gathered = list->kind == LIST_WRITTEN ? gather_written(folding, list, nested, node, parts)
                    : list->kind == LIST_INDEXED
                        ? gather_indexed(folding, list, nested, parts)
                        : gather(folding, list->sources[0].list, true, NULL, parts);
    depth_leave(folding->ev);
    return gathered;
}

static Value fold_nothing(Evaluator *ev, Fold fold, Span span) {
    if (fold == FOLD_SUM || fold == FOLD_PRODUCT)
        return value_of(VALUE_NUMBER, formula_integer(ev->algebra, fold == FOLD_PRODUCT));
    if (fold == FOLD_ALL || fold == FOLD_ANY)
        return value_of(VALUE_BOOL, formula_bool(ev->algebra, fold == FOLD_ALL));
    fail_here(ev, span, "there is nothing to %s: the list is empty", folds[fold].verb);
    return NO_VALUE;
}

Value fold_list(Evaluator *ev, Fold fold, Operand list, Span span) {
    Folding folding = {ev, fold, span};
    g_autoptr(GArray) parts = parts_new();
    List *items = as_list(ev, list);
    if (!items || !gather(&folding, items, false, list.node, parts))
        return NO_VALUE;
    if (parts->len == 0)
        return fold_nothing(ev, fold, span);
    FoldPart result = reduce(&folding, parts);
    const Formula *facts = ev->context.facts;
    bool exists = result.operand.value.kind &&
                  DEMAND(ev, result.present, span, true,
                         "there is nothing to %s: the list is empty", folds[fold].verb);
    if (fold == FOLD_SUM) // an empty one is 0, and no error
        ev->context.facts = facts;
    return exists ? result.operand.value : NO_VALUE;
}
