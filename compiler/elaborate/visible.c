// Names are gathered from the innermost scope outward, and the first of each spelling is kept.
#include "elaborate/visible.h"

#include "elaborate/builtins.h"
#include "elaborate/subject.h"

typedef struct {
    Arena *arena;
    GArray *names;
    GHashTable *seen;
    size_t offset;
} Visibility;

static void offer(Visibility *visible, VisibleKind kind, const char *name, const char *parameters,
                  Span span) {
    if (!g_hash_table_add(visible->seen, (void *)name))
        return;
    VisibleName found = {kind, name, arena_printf(visible->arena, "%s%s", name, parameters), span};
    g_array_append_val(visible->names, found);
}

static void offer_bound(Visibility *visible, const Node *group, NodeKind kind) {
    for (size_t i = group ? group->count : 0; i-- > 0;)
        if (group->children[i]->kind == kind)
            offer(visible, VISIBLE_LOCAL, group->children[i]->name, "", group->children[i]->span);
}

static bool surrounds(const Node *node, size_t offset) {
    return node->span.start <= offset && offset <= node->span.end;
}

static void offer_locals(Visibility *visible, const Node *node) {
    for (size_t i = 0; i < node->count; i++)
        if (node->children[i])
            offer_locals(visible, node->children[i]);
    if (node->kind == NODE_LET && surrounds(node->children[1], visible->offset))
        offer(visible, VISIBLE_LOCAL, node->name, "", node->span);
    else if (node->kind == NODE_LAMBDA && surrounds(node, visible->offset))
        offer_bound(visible, node->children[0], NODE_PARAMETER);
    else if (node->kind == NODE_GENERATOR && surrounds(node, visible->offset))
        offer_bound(visible, node, NODE_FOR);
    else if (node->kind == NODE_NET || node->kind == NODE_VALUE)
        offer_bound(visible, node->children[PART_PARAMETERS], NODE_PARAMETER);
}

static void offer_definitions(Visibility *visible, const Module *module) {
    for (guint i = 0; i < module->definitions->len; i++) {
        const Definition *definition = module->definitions->pdata[i];
        const Node *node = definition->node;
        const Function *function = &definition->function;
        if (!node->span.source->builtin || !is_private(node->name))
            offer(visible, node->kind == NODE_NET ? VISIBLE_NETWORK : VISIBLE_VALUE, node->name,
                  function->parameters ? parameters_text(visible->arena, function) : "",
                  node->span);
    }
}

const GArray *visible_names(Elaborator *ev, const Target *target, size_t offset) {
    guint first = ev->modules->len;
    const Module *module = module_of_target(ev, target);
    if (!module)
        return NULL;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    Visibility visible = {ev->arena, arena_array(ev->arena, sizeof(VisibleName)), seen, offset};
    for (guint i = module->declarations->len; i-- > 0;) {
        const Node *declaration = module->declarations->pdata[i];
        if (declaration->span.start <= offset) {
            offer_locals(&visible, declaration);
            break;
        }
    }
    for (guint i = first; i < ev->modules->len; i++)
        offer_definitions(&visible, ev->modules->pdata[i]);
    offer_definitions(&visible, module_of_library(ev));
    for (const Builtin *each = builtin_next_public(NULL); each; each = builtin_next_public(each))
        offer(&visible, VISIBLE_BUILTIN, each->name,
              builtin_arity(each) ? builtin_parameters_text(ev->arena, each) : "", NO_SPAN);
    return visible.names;
}
