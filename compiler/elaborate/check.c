// Each definition is checked after those that it uses, so that a mistake is reported once, where
// it is, and so that what was proved of a callee is there for its callers.
#include "elaborate/check.h"

#include "elaborate/coerce.h"
#include "elaborate/describe.h"
#include "elaborate/evaluate.h"
#include "elaborate/family.h"
#include "elaborate/guarantee.h"
#include "elaborate/limits.h"
#include "elaborate/lists.h"
#include "elaborate/obligation.h"
#include "elaborate/resolve.h"

// A lazy list this short is written out, so that a mistake in it shows even if it is never used.
enum { CHECKED_ITEMS = 64 };

static bool check_constant(Evaluator *ev, const Definition *definition) {
    Value value = family_member(ev, definition, NULL);
    const Formula *length = value.kind == VALUE_LIST ? list_length(ev, value.list, NO_SPAN) : NULL;
    slong count = 0;
    if (value.kind == VALUE_LIST &&
        (!length || (formula_get_integer(length, &count) && count <= CHECKED_ITEMS &&
                     !list_written(ev, value.list, NO_SPAN))))
        value = NO_VALUE;
    if (!value.kind)
        failure_report(ev);
    return value.kind != VALUE_NONE;
}

static void check_definition(Evaluator *ev, Definition *definition) {
    if (definition->broken)
        return;
    ev->user_node = ev->checking_library ? NULL : definition->node;
    if (parameter_count(&definition->function) > 0) {
        definition->broken = !check_family(ev, definition);
        return;
    }
    definition->broken = !check_constant(ev, definition);
    for (size_t i = 0; !definition->broken && i < definition->guarantee_count; i++) {
        Guarantee *guarantee = &definition->guarantees[i];
        if (guarantee->standing == CLAUSE_OPEN && guarantee->constant)
            guarantee->reason = "O(...) says nothing without parameters; write a number";
        else if (guarantee->standing == CLAUSE_OPEN)
            guarantee->standing = CLAUSE_PROVED;
    }
}

typedef struct {
    Definition *definition; // NULL for the roots
    GPtrArray *uses;
    guint next;
} Visit;

static void visit(Evaluator *ev, GArray *stack, Definition *definition) {
    if (definition->visited || (definition->node->span.source->builtin && !ev->checking_library))
        return;
    Visit next = {definition, arena_pointer_array(ev->arena), 0};
    definition->visited = true;
    definition->broken = !resolve_definition(ev, definition, next.uses);
    g_array_append_val(stack, next);
}

// All the names are resolved before anything is evaluated, since the uses may form a cycle.
static void check_reachable(Evaluator *ev, GPtrArray *roots) {
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(Visit));
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    g_array_append_vals(stack, &(Visit){NULL, roots, 0}, 1);
    while (stack->len > 0) {
        Visit *top = &g_array_index(stack, Visit, stack->len - 1);
        if (top->next < top->uses->len) {
            visit(ev, stack, top->uses->pdata[top->next++]);
            continue;
        }
        if (top->definition)
            g_ptr_array_add(order, top->definition);
        g_array_set_size(stack, stack->len - 1);
    }
    for (guint i = 0; i < order->len; i++)
        check_definition(ev, order->pdata[i]);
}

static void check_assertion(Evaluator *ev, const Node *assertion, const Scope *scope) {
    const Node *node = assertion->children[0];
    ev->user_node = ev->checking_library ? NULL : node;
    const Formula *condition =
        require_closed(ev, node->span, as_condition(ev, evaluate_operand(ev, node, scope)));
    if (!condition)
        failure_report(ev);
    else if (condition->kind == FORMULA_FALSE)
        fail_here(ev, node->span, "assertion failed: %s%s", node_text(ev, node),
                  explain_condition(ev, node, scope));
}

static void check_declarations(Evaluator *ev, Module *module) {
    for (guint i = 0; i < module->declarations->len && ev->steps <= LIMIT_STEPS; i++) {
        const Node *node = module->declarations->pdata[i];
        g_autoptr(GPtrArray) uses = g_ptr_array_new();
        bool asserts =
            node->kind == NODE_ASSERT && resolve_expression(ev, node, &module->scope, uses);
        if (node->kind == NODE_NET || node->kind == NODE_VALUE)
            g_ptr_array_add(uses, g_hash_table_lookup(module->names, node->name));
        check_reachable(ev, uses);
        if (asserts)
            check_assertion(ev, node, &module->scope);
    }
    ev->user_node = NULL;
}

bool check_module(Evaluator *ev, Module *module) {
    size_t errors = diagnostics_error_count(ev->diagnostics);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending, module);
    for (guint i = 0; i < pending->len; i++) {
        Module *next = pending->pdata[i];
        for (guint j = 0; j < next->imports->len; j++)
            if (!g_ptr_array_find(pending, next->imports->pdata[j], NULL))
                g_ptr_array_add(pending, next->imports->pdata[j]);
    }
    for (guint i = pending->len; i-- > 0;)
        check_declarations(ev, pending->pdata[i]);
    return diagnostics_error_count(ev->diagnostics) == errors;
}

void check_exports(Evaluator *ev, const Module *module) {
    for (guint i = 0; i < module->definitions->len && ev->steps <= LIMIT_STEPS; i++) {
        const Definition *definition = module->definitions->pdata[i];
        ev->user_node = definition->node;
        if (definition->node->exported && !first_unbound(definition, NULL))
            check_constant(ev, definition);
    }
    ev->user_node = NULL;
}
