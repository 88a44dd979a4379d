// Targets and -D bindings. A binding is an expression in the scope of the target's file; it names
// a parameter, or for `-e` any name in the expression.
#include "elaborate/subject.h"

#include <string.h>

#include "elaborate/check.h"
#include "elaborate/coerce.h"
#include "elaborate/evaluate.h"
#include "elaborate/external.h"
#include "elaborate/resolve.h"
#include "syntax/parse.h"

static const Node *parse_text(Evaluator *ev, const char *origin, const char *text, size_t start) {
    const Source *source = source_from_text(ev->arena, origin, text, strlen(text));
    return parse_expression(ev->arena, source, MIN(start, source->length), ev->diagnostics);
}

static Operand evaluate_whole(Evaluator *ev, const Node *node, const Scope *scope) {
    if (!node || !resolve_expression(ev, node, scope, NULL))
        return (Operand){0};
    Operand operand = evaluate_operand(ev, node, scope);
    if (!operand.value.kind)
        failure_report(ev);
    return operand;
}

Operand evaluate_text(Evaluator *ev, const char *origin, const char *text, const Scope *scope) {
    return evaluate_whole(ev, parse_text(ev, origin, text, 0),
                          scope ? scope : &module_new(ev)->scope);
}

static Operand read_binding(Evaluator *ev, const char *text, const Scope *scope) {
    size_t length = strcspn(text, "=");
    if (length == 0 || !text[length]) {
        fail_here(ev, NO_SPAN, "a binding is written name=EXPR, not '%s'", text);
        return (Operand){0};
    }
    Operand binding = evaluate_whole(ev, parse_text(ev, "<-D>", text, length + 1), scope);
    binding.name = g_strstrip(arena_printf(ev->arena, "%.*s", (int)length, text));
    return binding;
}

GArray *read_bindings(Evaluator *ev, const char *const *texts, NumberBinding number,
                      const Scope **scope) {
    GArray *bindings = arena_array(ev->arena, sizeof(Operand));
    for (; texts && *texts; texts++) {
        Operand binding = read_binding(ev, *texts, *scope);
        if (!binding.value.kind)
            return NULL;
        g_array_append_val(bindings, binding);
        *scope = scope_bind(ev->arena, *scope, binding.name, binding.value);
    }
    if (number.name) {
        Value value = value_of(VALUE_NUMBER, formula_number(ev->algebra, number.value));
        g_array_append_vals(bindings, &(Operand){.value = value, .name = number.name}, 1);
        *scope = scope_bind(ev->arena, *scope, number.name, value);
    }
    return bindings;
}

static void add_definition(Evaluator *ev, GArray *subjects, const Definition *definition,
                           const Node *node) {
    size_t count = parameter_count(&definition->function);
    Subject subject = {definition->node->name, node, definition,
                       ARENA_NEW(ev->arena, Operand, count), NULL};
    g_array_append_val(subjects, subject);
}

static bool apply_binding(Evaluator *ev, const GArray *subjects, Operand binding) {
    bool used = false;
    Spelling spelling = spelling_start(binding.name);
    for (guint i = 0; i < subjects->len; i++) {
        const Subject *subject = &g_array_index(subjects, Subject, i);
        const Function *function = subject->definition ? &subject->definition->function : NULL;
        for (size_t j = 0; function && j < parameter_count(function); j++) {
            const char *name = function->parameters->children[j]->name;
            spelling_offer(&spelling, name);
            if (g_str_equal(name, binding.name)) {
                subject->bound[j] = binding;
                used = true;
            }
        }
    }
    if (used)
        return true;
    fail_unknown(ev, (Span){binding.span.source, 0, strlen(binding.name)}, "parameter", &spelling);
    const Subject *first = &g_array_index(subjects, Subject, 0);
    if (first->definition && first->definition->function.parameters)
        add_note(ev, NO_SPAN, "the target is %s%s", first->name,
                 parameters_text(ev->arena, &first->definition->function));
    return false;
}

static bool apply_bindings(Evaluator *ev, const GArray *subjects, const GArray *bindings) {
    bool sound = true;
    for (guint i = 0; i < bindings->len; i++)
        sound = apply_binding(ev, subjects, g_array_index(bindings, Operand, i)) && sound;
    return sound;
}

static bool mentions(const Node *node, const char *name) {
    if (node && node->kind == NODE_NAME)
        return g_str_equal(node->name, name);
    for (size_t i = 0; node && i < node->count; i++)
        if (mentions(node->children[i], name))
            return true;
    return false;
}

// An expression like `square` or `(d: nat) => identity(d)` is a family.
static const Definition *definition_of(Evaluator *ev, const Function *function, const Node *node) {
    if (function->definition)
        return function->definition;
    Node *clauses = node_new(ev->arena, NODE_GROUP, node->span, 0);
    Node *whole = node_new(ev->arena, NODE_NET, node->span, 4, function->parameters, NULL, clauses,
                           function->body);
    whole->name = "net";
    Definition *definition = ARENA_NEW(ev->arena, Definition, 1);
    *definition = (Definition){.node = whole, .function = *function};
    definition->function.definition = definition;
    return definition;
}

static bool add_expression(Evaluator *ev, GArray *subjects, const Target *target) {
    const Scope *scope = &module_new(ev)->scope;
    const Node *node = parse_text(ev, "<expression>", target->text, 0);
    GArray *bindings = node ? read_bindings(ev, target->bindings, target->swept, &scope) : NULL;
    if (!bindings)
        return false;
    Operand operand = evaluate_whole(ev, node, scope);
    bool family = operand.value.kind == VALUE_FUNCTION && !operand.value.function->builtin;
    if (family) {
        add_definition(ev, subjects, definition_of(ev, operand.value.function, node), node);
    } else {
        Subject subject = {.name = "net", .node = node, .network = as_network(ev, operand)};
        if (!subject.network)
            return false;
        g_array_append_val(subjects, subject);
    }
    for (guint i = bindings->len; i-- > 0;) {
        const char *name = g_array_index(bindings, Operand, i).name;
        bool parameter = false;
        for (size_t j = 0; family && j < parameter_count(operand.value.function); j++)
            parameter = parameter ||
                        g_str_equal(name, operand.value.function->parameters->children[j]->name);
        if (!parameter && mentions(node, name))
            g_array_remove_index(bindings, i);
    }
    return apply_bindings(ev, subjects, bindings);
}

static const char *c_name(Evaluator *ev, const char *stem) {
    char *name =
        arena_printf(ev->arena, "%s%s", g_ascii_isdigit(*stem) || !*stem ? "net_" : "", stem);
    return g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
}

static bool add_model(Evaluator *ev, GArray *subjects, const Target *target) {
    const char *binding =
        target->bindings && *target->bindings ? *target->bindings : target->swept.name;
    if (binding)
        return fail_here(ev, NO_SPAN, "a model file has no parameters for '%s' to bind", binding);
    // What a definition is to a source, a tensor is to a model.
    LoadOptions options = {.output = target->definition};
    if (target->shapes &&
        !as_model_shapes(ev, evaluate_text(ev, "<shapes>", target->shapes, NULL), &options.shapes))
        return false;
    const Term *network = load_model(ev, target->text, options, NO_SPAN);
    if (network) {
        Subject subject = {.name = c_name(ev, network->graph->label->name), .network = network};
        g_array_append_val(subjects, subject);
    }
    return network != NULL;
}

Module *module_of_target(Evaluator *ev, const Target *target) {
    if (target->kind == TARGET_FILE)
        return module_from_file(ev, target->text);
    return module_from_source(ev,
                              source_from_text(ev->arena, target->path ? target->path : "<source>",
                                               target->text, strlen(target->text)));
}

static bool add_named(Evaluator *ev, GArray *subjects, Module *module, const char *name) {
    const Definition *definition = module_find(ev, module, name, NULL);
    if (!definition) {
        Spelling spelling = spelling_start(name);
        for (guint i = 0; i < module->definitions->len; i++)
            spelling_offer(&spelling,
                           ((const Definition *)module->definitions->pdata[i])->node->name);
        return fail_unknown(ev, NO_SPAN, "network", &spelling);
    }
    add_definition(ev, subjects, definition, definition->node);
    return true;
}

static bool add_exports(Evaluator *ev, GArray *subjects, const Module *module, const char *file) {
    const Node *candidate = NULL;
    for (guint i = 0; i < module->definitions->len; i++) {
        const Definition *definition = module->definitions->pdata[i];
        if (definition->node->exported)
            add_definition(ev, subjects, definition, definition->node);
        candidate = definition->node->kind == NODE_NET ? definition->node : candidate;
    }
    if (subjects->len > 0)
        return true;
    fail_here(ev, NO_SPAN, "%s exports no network", file);
    if (candidate)
        add_note(ev, candidate->span, "write 'export net %s', or name it as %s:%s", candidate->name,
                 file, candidate->name);
    return false;
}

static bool add_from_module(Evaluator *ev, GArray *subjects, const Target *target) {
    Module *module = module_of_target(ev, target);
    if (!module || !check_module(ev, module))
        return false;
    const char *file = target->kind == TARGET_FILE ? target->text : "<source>";
    const Scope *scope = &module->scope;
    bool found = target->definition ? add_named(ev, subjects, module, target->definition)
                                    : add_exports(ev, subjects, module, file);
    const GArray *bindings =
        found ? read_bindings(ev, target->bindings, target->swept, &scope) : NULL;
    return bindings && apply_bindings(ev, subjects, bindings);
}

const GArray *subjects_of(Evaluator *ev, const Target *target) {
    GArray *subjects = arena_array(ev->arena, sizeof(Subject));
    bool model = target->kind == TARGET_FILE && model_is_file_name(target->text);
    bool found = target->kind == TARGET_EXPRESSION ? add_expression(ev, subjects, target)
                 : model                           ? add_model(ev, subjects, target)
                                                   : add_from_module(ev, subjects, target);
    return found ? subjects : NULL;
}
