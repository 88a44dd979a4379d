// One walk over the tree, with scopes that hold names but no values.
#include "elaborate/resolve.h"

#include "elaborate/builtins.h"
#include "elaborate/parameters.h"

typedef struct {
    Evaluator *ev;
    GPtrArray *uses; // or NULL
    bool sound;
} Resolver;

static void resolve(Resolver *resolver, const Node *node, const Scope *scope);

bool fail_unknown(Evaluator *ev, Span span, const char *what, const Spelling *spelling) {
    if (spelling->best)
        return fail_here(ev, span, "unknown %s '%s'; did you mean '%s'?", what, spelling->word,
                         spelling->best);
    return fail_here(ev, span, "unknown %s '%s'", what, spelling->word);
}

static const Scope *declare(Resolver *resolver, const Scope *scope, const char *name) {
    return scope_bind(resolver->ev->arena, scope, name, NO_VALUE);
}

static void report_unknown_name(Evaluator *ev, const Node *node, const Scope *scope) {
    Spelling spelling = spelling_start(node->name);
    if (diagnostics_error_count(ev->diagnostics) <= DIAGNOSTICS_LIMIT) {
        for (const Scope *local = scope; local->name; local = local->outer)
            spelling_offer(&spelling, local->name);
        module_offer_names(ev, scope->module, &spelling);
    }
    if (g_str_equal(node->name, "log"))
        fail_here(ev, node->span, "unknown name 'log'; write 'ln' or 'log2'");
    else
        fail_unknown(ev, node->span, "name", &spelling);
}

static bool resolve_name(Resolver *resolver, const Node *node, const Scope *scope) {
    Evaluator *ev = resolver->ev;
    if (scope_find(scope, node->name))
        return true;
    Definition *rival = NULL;
    Definition *definition = module_find(ev, scope->module, node->name, &rival);
    if (rival) {
        fail_here(ev, node->span, "'%s' is ambiguous: two imports define it", node->name);
        add_note(ev, definition->node->span, "here");
        add_note(ev, rival->node->span, "and here");
        return false;
    }
    if (definition && resolver->uses)
        g_ptr_array_add(resolver->uses, definition);
    if (definition || builtin_find(node->name, scope->module == ev->library))
        return true;
    report_unknown_name(ev, node, scope);
    return false;
}

static const Scope *resolve_type(Resolver *resolver, const Node *type, const Scope *scope,
                                 const Scope *outside) {
    if (type->kind == NODE_SHAPE) {
        for (size_t i = 0; i < 2; i++)
            if (binds_dimension(type->children[i], scope, outside))
                scope = declare(resolver, scope, type->children[i]->name);
        resolve(resolver, type, scope);
    } else if (type_of(type) == TYPE_ANY) {
        Spelling spelling = spelling_start(type->name);
        for (Type known = 0; known < TYPE_ANY; known++)
            spelling_offer(&spelling, type_name(known));
        resolver->sound = fail_unknown(resolver->ev, type->span, "type", &spelling);
        add_note(resolver->ev, NO_SPAN,
                 "the types are nat, int, real, bool, list, fn, net and a -> b");
    }
    return scope;
}

static const Scope *resolve_parameters(Resolver *resolver, const Node *parameters,
                                       const Scope *outside) {
    const Scope *scope = outside;
    for (size_t i = 0; parameters && i < parameters->count; i++) {
        const Node *parameter = parameters->children[i];
        resolve(resolver, parameter->children[1], scope);
        if (parameter->children[0])
            scope = resolve_type(resolver, parameter->children[0], scope, outside);
        if (scope_find(scope, parameter->name) != scope_find(outside, parameter->name))
            resolver->sound =
                fail_here(resolver->ev, parameter->span,
                          "'%s' already names a parameter or a dimension", parameter->name);
        scope = declare(resolver, scope, parameter->name);
    }
    return scope;
}

static void resolve_generator(Resolver *resolver, const Node *node, const Scope *scope) {
    for (size_t i = 1; i < node->count; i++) {
        const Node *clause = node->children[i];
        resolve(resolver, clause->children[0], scope);
        if (clause->kind == NODE_FOR)
            scope = declare(resolver, scope, clause->name);
    }
    resolve(resolver, node->children[0], scope);
}

static void resolve(Resolver *resolver, const Node *node, const Scope *scope) {
    if (!node)
        return;
    if (node->kind == NODE_NAME) {
        resolver->sound = resolve_name(resolver, node, scope) && resolver->sound;
    } else if (node->kind == NODE_LET) {
        resolve(resolver, node->children[0], scope);
        resolve(resolver, node->children[1], declare(resolver, scope, node->name));
    } else if (node->kind == NODE_LAMBDA) {
        resolve(resolver, node->children[1],
                resolve_parameters(resolver, node->children[0], scope));
    } else if (node->kind == NODE_GENERATOR) {
        resolve_generator(resolver, node, scope);
    } else if (node->kind == NODE_PARENS &&
               (node->count > 1 || node->children[0]->kind == NODE_PARAMETER)) {
        resolver->sound =
            fail_here(resolver->ev, node->span,
                      "expected '=>' after these parameters; a list is written [a, b]");
    } else {
        for (size_t i = 0; i < node->count; i++)
            resolve(resolver, node->children[i], scope);
    }
}

// A definition has one domain and one claim, however they are given.
static void check_clauses_once(Resolver *resolver, const Node *clauses) {
    const Node *domain = NULL;
    const Node *claim = NULL;
    for (size_t i = 0; i < clauses->count; i++) {
        const Node *clause = clauses->children[i];
        bool gives_domain =
            clause->kind == NODE_ON || (clause->kind == NODE_CLAIM && clause->children[1]);
        bool gives_claim = clause->kind == NODE_CLAIM || clause->kind == NODE_KEEPS;
        const Node *earlier = gives_claim && claim ? claim : gives_domain ? domain : NULL;
        if (earlier) {
            resolver->sound = fail_here(resolver->ev, clause->span, "this network already has a %s",
                                        gives_claim && claim ? "claim" : "domain");
            add_note(resolver->ev, earlier->span, "it is given here");
        }
        domain = gives_domain ? clause : domain;
        claim = gives_claim ? clause : claim;
    }
}

bool resolve_definition(Evaluator *ev, const Definition *definition, GPtrArray *uses) {
    Resolver resolver = {ev, uses, true};
    const Node *node = definition->node;
    const Scope *scope =
        resolve_parameters(&resolver, node->children[PART_PARAMETERS], definition->function.scope);
    for (DefinitionPart part = PART_SHAPE; part <= PART_BODY; part++)
        resolve(&resolver, node->children[part], scope);
    check_clauses_once(&resolver, node->children[PART_CLAUSES]);
    return resolver.sound;
}

bool resolve_expression(Evaluator *ev, const Node *node, const Scope *scope, GPtrArray *uses) {
    Resolver resolver = {ev, uses, true};
    resolve(&resolver, node, scope);
    return resolver.sound;
}
