// Lazy lists. A generator keeps its source text, and evaluates it at whatever index it is given:
// a variable, for one symbolic item that stands for all, or each number in turn, to unroll it.
#include "elaborate/lists.h"

#include "elaborate/coerce.h"
#include "elaborate/describe.h"
#include "elaborate/evaluate.h"
#include "elaborate/fold.h"
#include "elaborate/limits.h"
#include "elaborate/memo.h"
#include "elaborate/obligation.h"

// A lazy list this short is written out before it is indexed by a variable. Lists that are built
// from lists, round after round, would otherwise grow formulas of exponential size.
enum { TABULATED_ITEMS = 256 };

List *list_of(Evaluator *ev, const Value *items, size_t count) {
    List *list = ARENA_NEW(ev->arena, List, 1);
    *list = (List){.kind = LIST_WRITTEN, .closed = true, .count = count, .written = list};
    list->items = arena_copy(ev->arena, items, count, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        list->closed = list->closed && value_is_closed(items[i]);
        list->hash = hash_combine(list->hash, g_direct_hash(items[i].identity));
    }
    return list;
}

List *list_indexed(Evaluator *ev, const char *index_name, const Formula *low, const Formula *high,
                   ListItem *item) {
    List *list = ARENA_NEW(ev->arena, List, 1);
    *list = (List){.kind = LIST_INDEXED, .index_name = index_name, .low = low, .high = high};
    list->item = item;
    list->closed = context_is_closed(ev);
    return list;
}

static Value range_item(Evaluator *ev G_GNUC_UNUSED, const List *list G_GNUC_UNUSED,
                        const Formula *index) {
    return value_of(VALUE_NUMBER, index);
}

List *list_range(Evaluator *ev, const Formula *low, const Formula *high) {
    List *list = list_indexed(ev, "i", low, high, range_item);
    list->closed = formula_is_closed(low) && formula_is_closed(high);
    return list;
}

static Value unknown_item(Evaluator *ev, const List *list, const Formula *index) {
    return value_of(VALUE_UNKNOWN,
                    formula_binary(ev->algebra, FORMULA_INDEX, list->formula, index));
}

List *list_unknown(Evaluator *ev, const Formula *object, const Formula *length) {
    List *list = list_indexed(ev, "i", formula_integer(ev->algebra, 1), length, unknown_item);
    list->formula = object;
    list->closed = false;
    return list;
}

List *list_parameter(Evaluator *ev, const char *name) {
    const Formula *object = formula_variable(ev->algebra, name, SORT_OBJECT);
    const char *length = arena_printf(ev->arena, "length(%s)", name);
    return list_unknown(ev, object, formula_variable(ev->algebra, length, SORT_NAT));
}

bool list_is_unknown(const List *list) {
    return list->item == unknown_item;
}

static bool append_items(Evaluator *ev, GArray *items, const List *list, Span span) {
    if (items->len + list->count > LIMIT_LIST_ITEMS)
        return fail_here(ev, span, "this list is past the limit of %d items", LIMIT_LIST_ITEMS);
    g_array_append_vals(items, list->items, list->count);
    return spend_steps(ev, span, list->count / 2);
}

static List *concatenate(Evaluator *ev, List *lists, Span span) {
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(Value));
    lists = list_written(ev, lists, span);
    for (size_t i = 0; lists && i < lists->count; i++) {
        const List *part = list_written(ev, lists->items[i].list, span);
        if (!part || !append_items(ev, items, part, span))
            return NULL;
    }
    return lists ? list_of(ev, (const Value *)items->data, items->len) : NULL;
}

List *list_joined(Evaluator *ev, List *lists, Span span) {
    bool written = lists->kind == LIST_WRITTEN;
    for (size_t i = 0; written && i < lists->count; i++)
        written = lists->items[i].list->kind == LIST_WRITTEN;
    if (written)
        return concatenate(ev, lists, span);
    List *list = ARENA_NEW(ev->arena, List, 1);
    *list = (List){.kind = LIST_JOINED, .closed = lists->closed};
    list->sources[0] = value_of(VALUE_LIST, lists);
    return list;
}

// One item of a choice between two lists, or between the parts of a joined one.
typedef struct {
    List *lists[2];
    const Formula *positions[2];
} Sides;

static Value side_item(Evaluator *ev, const void *data, size_t side) {
    const Sides *sides = data;
    return list_at(ev, sides->lists[side], sides->positions[side], NO_SPAN);
}

static Value choice_item(Evaluator *ev, const List *list, const Formula *index) {
    Sides sides = {{list->sources[0].list, list->sources[1].list}, {index, index}};
    return choose_branch(ev, list->formula, side_item, &sides, NO_SPAN);
}

static Value side_length(Evaluator *ev, const void *data, size_t side) {
    return value_of(VALUE_NUMBER, list_length(ev, ((const Sides *)data)->lists[side], NO_SPAN));
}

List *list_choice(Evaluator *ev, const Formula *condition, List *then, List *otherwise, Span span) {
    Value length =
        choose_branch(ev, condition, side_length, &(Sides){.lists = {then, otherwise}}, span);
    if (!length.kind)
        return NULL;
    List *list =
        list_indexed(ev, "i", formula_integer(ev->algebra, 1), length.formula, choice_item);
    list->formula = condition;
    list->sources[0] = value_of(VALUE_LIST, then);
    list->sources[1] = value_of(VALUE_LIST, otherwise);
    return list;
}

// The list of what `item` makes of each item of `source`, which it gets from `source_item`.
static List *list_over(Evaluator *ev, List *source, const char *name, ListItem *item, Span span) {
    bool indexed = source->kind == LIST_INDEXED;
    const Formula *high = indexed ? source->high : list_length(ev, source, span);
    if (!high)
        return NULL;
    const Formula *low = indexed ? source->low : formula_integer(ev->algebra, 1);
    List *list = list_indexed(ev, name, low, high, item);
    list->sources[0] = value_of(VALUE_LIST, source);
    return list;
}

static Value source_item(Evaluator *ev, const List *list, const Formula *index) {
    List *source = list->sources[0].list;
    return source->kind == LIST_INDEXED ? list_item(ev, source, index, NO_SPAN)
                                        : list_at(ev, source, index, NO_SPAN);
}

static List *generate_from(Evaluator *ev, const Node *generator, size_t clause, const Scope *scope);

// After the last clause this is the body; before it, the list that the later clauses give.
static Value generate_rest(Evaluator *ev, const Node *generator, size_t clause,
                           const Scope *scope) {
    if (clause == generator->count)
        return evaluate_node(ev, generator->children[0], scope);
    return value_of(VALUE_LIST, generate_from(ev, generator, clause, scope));
}

static Value generated_item(Evaluator *ev, const List *list, const Formula *index) {
    Value item = source_item(ev, list, index);
    if (!item.kind)
        return NO_VALUE;
    const char *name = list->node->children[list->clause]->name;
    return generate_rest(ev, list->node, list->clause + 1,
                         scope_bind(ev->arena, list->scope, name, item));
}

static List *generate_filtered(Evaluator *ev, const Node *generator, size_t clause,
                               const Scope *scope) {
    Operand test = evaluate_operand(ev, generator->children[clause]->children[0], scope);
    const Formula *condition = require_closed(ev, test.span, as_condition(ev, test));
    if (!condition)
        return NULL;
    Value rest = NO_VALUE;
    if (condition->kind == FORMULA_FALSE)
        return list_of(ev, &rest, 0);
    rest = generate_rest(ev, generator, clause + 1, scope);
    return rest.kind && clause + 1 == generator->count ? list_of(ev, &rest, 1) : rest.list;
}

static List *loop_over(Evaluator *ev, const Node *generator, size_t clause, const Scope *scope,
                       List *source);

static Value looped_part(Evaluator *ev, const List *list, const Formula *index) {
    Value part = source_item(ev, list, index);
    return value_of(VALUE_LIST,
                    part.kind ? loop_over(ev, list->node, list->clause, list->scope, part.list)
                              : NULL);
}

// A loop over lists end to end is the loops over each, end to end. So no item needs its position,
// which has no formula if there are several `for`s.
static List *loop_over(Evaluator *ev, const Node *generator, size_t clause, const Scope *scope,
                       List *source) {
    bool by_parts = source->kind == LIST_JOINED;
    source = by_parts ? source->sources[0].list : source;
    const char *name = by_parts && source->kind == LIST_INDEXED ? source->index_name
                       : source->item == range_item             ? generator->children[clause]->name
                                                                : "i";
    List *list =
        list_over(ev, source, name, by_parts ? looped_part : generated_item, generator->span);
    if (!list)
        return NULL;
    list->node = generator;
    list->clause = clause;
    list->scope = scope;
    if (source->kind == LIST_WRITTEN)
        list = list_written(ev, list, generator->span);
    bool nested = by_parts || clause + 1 < generator->count;
    return list && nested ? list_joined(ev, list, generator->span) : list;
}

static List *generate_loop(Evaluator *ev, const Node *generator, size_t clause,
                           const Scope *scope) {
    List *source =
        as_list(ev, evaluate_operand(ev, generator->children[clause]->children[0], scope));
    return source ? loop_over(ev, generator, clause, scope, source) : NULL;
}

static List *generate_from(Evaluator *ev, const Node *generator, size_t clause,
                           const Scope *scope) {
    if (!depth_enter(ev, generator->span))
        return NULL;
    List *list = generator->children[clause]->kind == NODE_FILTER
                     ? generate_filtered(ev, generator, clause, scope)
                     : generate_loop(ev, generator, clause, scope);
    depth_leave(ev);
    return list;
}

List *list_generate(Evaluator *ev, const Node *generator, const Scope *scope) {
    return generate_from(ev, generator, 1, scope);
}

static Value length_item(Evaluator *ev, const List *list, const Formula *index) {
    Value part = source_item(ev, list, index);
    return value_of(VALUE_NUMBER, part.kind ? list_length(ev, part.list, NO_SPAN) : NULL);
}

const Formula *list_length(Evaluator *ev, List *list, Span span) {
    Algebra *algebra = ev->algebra;
    if (list->written)
        return formula_integer(algebra, (slong)list->written->count);
    if (list->kind == LIST_INDEXED)
        return guards_simplify(ev, range_count(algebra, (IndexRange){NULL, list->low, list->high}));
    List *parts = list->sources[0].list;
    List *lengths = list_over(ev, parts, "i", length_item, span);
    if (lengths && parts->kind == LIST_WRITTEN)
        lengths = list_written(ev, lengths, span);
    return lengths
               ? fold_list(ev, FOLD_SUM, operand_inside(value_of(VALUE_LIST, lengths), span), span)
                     .formula
               : NULL;
}

static List *unroll(Evaluator *ev, List *list, Span span) {
    const Formula *length = list_length(ev, list, span);
    slong count = 0;
    if (!require_closed(ev, span, length))
        return NULL;
    if (!formula_get_integer(length, &count) || count > LIMIT_LIST_ITEMS) {
        fail_here(ev, span, "this list of %s items is past the limit of %d that can be written out",
                  number_text(ev, length), LIMIT_LIST_ITEMS);
        return NULL;
    }
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(Value));
    for (slong i = 0; i < count; i++) {
        Value item = list_item(ev, list, formula_offset(ev->algebra, list->low, i), span);
        if (!item.kind)
            return NULL;
        g_array_append_val(items, item);
    }
    return list_of(ev, (const Value *)items->data, items->len);
}

List *list_written(Evaluator *ev, List *list, Span span) {
    if (list->written)
        return list->written;
    if (!depth_enter(ev, span))
        return NULL;
    List *written = list->kind == LIST_INDEXED ? unroll(ev, list, span)
                                               : concatenate(ev, list->sources[0].list, span);
    depth_leave(ev);
    // Free items were simplified under assumptions that may not hold at the next use.
    if (list->closed)
        list->written = written;
    return written;
}

const Formula **list_numbers(Evaluator *ev, List *list, Span span, size_t *count) {
    list = list ? list_written(ev, list, span) : NULL;
    if (!list)
        return NULL;
    const Formula **numbers = ARENA_NEW(ev->arena, const Formula *, list->count);
    for (size_t i = 0; i < list->count; i++) {
        numbers[i] = as_number(ev, operand_inside(list->items[i], span));
        if (!numbers[i])
            return NULL;
    }
    *count = list->count;
    return numbers;
}

static Value closed_item(Evaluator *ev, List *list, const Formula *index) {
    Operand argument = {.value = value_of(VALUE_NUMBER, index)};
    Memo *memo = memo_entry(ev, list, &argument, 1, true);
    if (!memo->result.kind) {
        Context outer = context_enter(ev);
        memo->result = list->item(ev, list, index);
        ev->context = outer;
    }
    return memo->result;
}

Value list_item(Evaluator *ev, List *list, const Formula *index, Span span) {
    if (!depth_enter(ev, span))
        return NO_VALUE;
    bool kept = list->closed && formula_is_closed(index) && list->item != range_item;
    Value item = kept ? closed_item(ev, list, index) : list->item(ev, list, index);
    depth_leave(ev);
    return item;
}

// The items of a written list as one formula, or NULL if they are not all numbers.
static const Formula *table_of(Evaluator *ev, List *list) {
    if (list->table)
        return list->table;
    g_autofree const Formula **numbers = g_new(const Formula *, list->count);
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].kind != VALUE_NUMBER)
            return NULL;
        numbers[i] = list->items[i].formula;
    }
    list->table = formula_apply(ev->algebra, FORMULA_LIST, numbers, list->count);
    return list->table;
}

// `first` if the position lies within its `length`, and else `rest`.
static Value split_at(Evaluator *ev, List *first, const Formula *length, List *rest,
                      const Formula *position, Span span) {
    Sides sides = {{first, rest}, {position, formula_subtract(ev->algebra, position, length)}};
    if (!depth_enter(ev, span))
        return NO_VALUE;
    Value item =
        choose_branch(ev, formula_at_most(ev->algebra, position, length), side_item, &sides, span);
    depth_leave(ev);
    return item;
}

static Value written_at(Evaluator *ev, List *list, const Formula *position, Span span) {
    slong place = 1;
    if (list->count > 0 && (list->count == 1 || formula_get_integer(position, &place)) &&
        place >= 1 && (size_t)place <= list->count)
        return list->items[place - 1];
    const Formula *table = list->count > 0 ? table_of(ev, list) : NULL;
    if (table)
        return value_of(VALUE_NUMBER, formula_binary(ev->algebra, FORMULA_INDEX, table, position));
    if (list->count == 0 || list->count > TABULATED_ITEMS || is_enumerable(ev, position))
        return value_needing(ev, span, position);
    return split_at(ev, list_of(ev, list->items, 1), formula_integer(ev->algebra, 1),
                    list_of(ev, list->items + 1, list->count - 1), position, span);
}

static Value joined_at(Evaluator *ev, List *list, const Formula *position, Span span) {
    const List *parts = list->sources[0].list;
    if (parts->kind != LIST_WRITTEN || parts->count > TABULATED_ITEMS) {
        list = list_written(ev, list, span);
        return list ? written_at(ev, list, position, span) : NO_VALUE;
    }
    List *first = parts->items[0].list;
    List *rest = list_joined(ev, list_of(ev, parts->items + 1, parts->count - 1), span);
    const Formula *length = rest ? list_length(ev, first, span) : NULL;
    if (length && parts->count == 1)
        return list_at(ev, first, position, span);
    return length ? split_at(ev, first, length, rest, position, span) : NO_VALUE;
}

Value list_at(Evaluator *ev, List *list, const Formula *position, Span span) {
    if (list->kind == LIST_WRITTEN || (list->written && formula_is_closed(position)))
        return written_at(ev, list->written, position, span);
    if (list->kind == LIST_JOINED)
        return joined_at(ev, list, position, span);
    const Formula *index =
        formula_add(ev->algebra, list->low, formula_offset(ev->algebra, position, -1));
    return list_item(ev, list, index, span);
}

Value list_index(Evaluator *ev, Operand list_operand, Operand position_operand) {
    Span span = position_operand.span;
    List *list = as_list(ev, list_operand);
    const Formula *position = list ? as_whole(ev, position_operand, "a position") : NULL;
    const Formula *length = position ? list_length(ev, list, span) : NULL;
    // Indexing a free list tells the caller how long it must be, unless the position depends on
    // that.
    bool inherited = length && length->kind == FORMULA_VARIABLE &&
                     !variables_contain(parameters_behind(ev, position), length);
    if (!length ||
        !DEMAND(ev, formula_between(ev->algebra, formula_integer(ev->algebra, 1), position, length),
                span, inherited, "there is no item %s in a list of %s%s", number_text(ev, position),
                count_text(ev, length, "item"),
                formula_is_zero(position) ? ": positions count from 1" : ""))
        return NO_VALUE;
    slong count = 0;
    if (!formula_is_closed(position) && list->closed && list->item != range_item &&
        is_enumerable(ev, position) && formula_get_integer(length, &count) &&
        count <= TABULATED_ITEMS)
        list = list_written(ev, list, span);
    return list ? list_at(ev, list, position, span) : NO_VALUE;
}
