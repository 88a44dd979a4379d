// Reading files into modules. Imports are followed breadth first, and each file is read once, so
// files may import one another.
#include "elaborate/module.h"

#include <stdlib.h>

#include "elaborate/big_o.h"
#include "elaborate/builtins.h"
#include "elaborate/library.h"
#include "elaborate/limits.h"
#include "syntax/limits.h"
#include "syntax/parse.h"

Module *module_new(Evaluator *ev) {
    Module *module = ARENA_NEW(ev->arena, Module, 1);
    module->declarations = arena_pointer_array(ev->arena);
    module->definitions = arena_pointer_array(ev->arena);
    module->imports = arena_pointer_array(ev->arena);
    module->names = arena_hash_table(ev->arena, g_str_hash, g_str_equal);
    module->scope.module = module;
    return module;
}

// The library is trusted to meet its clauses.
static Guarantee guarantee_of(const Node *condition) {
    bool trusted = condition->span.source->builtin;
    return (Guarantee){condition, trusted ? CLAUSE_PROVED : CLAUSE_OPEN, .assumed = trusted};
}

static void collect_guarantees(Arena *arena, Definition *definition) {
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(Guarantee));
    const Node *clauses = definition->node->children[PART_CLAUSES];
    for (size_t i = 0; i < clauses->count; i++) {
        const Node *clause = clauses->children[i];
        for (size_t j = 0; clause->kind == NODE_ENSURES && j < clause->count; j++) {
            Guarantee guarantee = guarantee_of(clause->children[j]);
            g_array_append_val(found, guarantee);
        }
    }
    definition->guarantee_count = found->len;
    definition->guarantees = arena_copy(arena, found->data, found->len, sizeof(Guarantee));
}

static bool define(Evaluator *ev, Module *module, const Node *node) {
    const Definition *earlier = g_hash_table_lookup(module->names, node->name);
    if (earlier) {
        fail_here(ev, node->span, "'%s' is defined twice", node->name);
        add_note(ev, earlier->node->span, "it was first defined here");
        return false;
    }
    Definition *definition = ARENA_NEW(ev->arena, Definition, 1);
    definition->node = node;
    definition->function = (Function){.parameters = node->children[PART_PARAMETERS],
                                      .body = node->children[PART_BODY],
                                      .scope = &module->scope,
                                      .definition = definition,
                                      .closed = true};
    collect_guarantees(ev->arena, definition);
    for (size_t i = 0; i < definition->guarantee_count; i++)
        big_o_register(ev, &definition->guarantees[i]);
    g_hash_table_insert(module->names, (gpointer)node->name, definition);
    g_ptr_array_add(module->definitions, definition);
    return true;
}

static bool add_source(Evaluator *ev, Module *module, const Source *source) {
    const Node *file = parse_file(ev->arena, source, ev->diagnostics);
    bool sound = file != NULL;
    for (size_t i = 0; file && i < file->count; i++) {
        Node *node = file->children[i];
        g_ptr_array_add(module->declarations, node);
        if (node->kind == NODE_NET || node->kind == NODE_VALUE)
            sound = define(ev, module, node) && sound;
    }
    return sound;
}

Module *module_of_library(Evaluator *ev) {
    if (!ev->library) {
        ev->library = module_new(ev);
        for (const Source *source = library_sources; source->name; source++)
            add_source(ev, ev->library, source);
    }
    return ev->library;
}

const char *path_beside(Evaluator *ev, const Node *literal) {
    g_autofree char *folder = g_path_get_dirname(literal->span.source->name);
    if (g_str_equal(folder, ".") || g_path_is_absolute(literal->name))
        return literal->name;
    g_autofree char *path = g_build_filename(folder, literal->name, NULL);
    return arena_printf(ev->arena, "%s", path);
}

void record_file(Evaluator *ev, const char *path) {
    if (!g_ptr_array_find_with_equal_func(ev->files, path, g_str_equal, NULL))
        g_ptr_array_add(ev->files, arena_printf(ev->arena, "%s", path));
}

static Module *read_module(Evaluator *ev, const char *path, Span span) {
    g_autofree char *identity = realpath(path, NULL);
    for (guint i = 0; identity && i < ev->modules->len; i++) {
        Module *module = ev->modules->pdata[i];
        if (g_strcmp0(module->identity, identity) == 0)
            return module;
    }
    if (ev->modules->len == LIMIT_FILES) {
        fail_here(ev, span, "the imports are past the limit of %d files", LIMIT_FILES);
        return NULL;
    }
    g_autoptr(GError) error = NULL;
    const Source *source = source_read(ev->arena, path, LIMIT_SOURCE_BYTES, &error);
    if (!source) {
        fail_with(ev, span, error);
        return NULL;
    }
    record_file(ev, path);
    Module *module = module_new(ev);
    module->identity = identity ? arena_printf(ev->arena, "%s", identity) : NULL;
    g_ptr_array_add(ev->modules, module);
    add_source(ev, module, source);
    return module;
}

static void read_imports(Evaluator *ev, Module *module) {
    for (guint i = 0; i < module->declarations->len; i++) {
        const Node *node = module->declarations->pdata[i];
        if (node->kind != NODE_IMPORT)
            continue;
        const Node *path = node->children[0];
        Module *imported = read_module(ev, path_beside(ev, path), path->span);
        if (imported && !g_ptr_array_find(module->imports, imported, NULL))
            g_ptr_array_add(module->imports, imported);
    }
}

// Reads the imports of the modules from `first` on. After an error they are all forgotten.
static Module *complete(Evaluator *ev, Module *root, guint first, size_t errors_before) {
    for (guint i = first; i < ev->modules->len; i++)
        read_imports(ev, ev->modules->pdata[i]);
    if (diagnostics_error_count(ev->diagnostics) == errors_before)
        return root;
    g_ptr_array_set_size(ev->modules, (gint)first);
    return NULL;
}

Module *module_from_file(Evaluator *ev, const char *path) {
    guint first = ev->modules->len;
    size_t errors = diagnostics_error_count(ev->diagnostics);
    return complete(ev, read_module(ev, path, NO_SPAN), first, errors);
}

Module *module_from_source(Evaluator *ev, const Source *source) {
    guint first = ev->modules->len;
    size_t errors = diagnostics_error_count(ev->diagnostics);
    Module *module = module_new(ev);
    g_ptr_array_add(ev->modules, module);
    add_source(ev, module, source);
    return complete(ev, module, first, errors);
}

// A module that another can see, and through how many imports.
typedef struct {
    const Module *module;
    size_t distance;
} ImportReach;

// Nearest first, and the library last.
static const GArray *reach_of(Evaluator *ev, Module *module) {
    if (module->reach)
        return module->reach;
    module->reach = arena_array(ev->arena, sizeof(ImportReach));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_hash_table_add(seen, module);
    g_array_append_vals(module->reach, &(ImportReach){module, 0}, 1);
    for (guint i = 0; i < module->reach->len; i++) {
        ImportReach from = g_array_index(module->reach, ImportReach, i);
        for (guint j = 0; j < from.module->imports->len; j++)
            if (g_hash_table_add(seen, from.module->imports->pdata[j]))
                g_array_append_vals(
                    module->reach,
                    &(ImportReach){from.module->imports->pdata[j], from.distance + 1}, 1);
    }
    g_array_append_vals(module->reach, &(ImportReach){module_of_library(ev), SIZE_MAX}, 1);
    return module->reach;
}

static bool can_see(const Evaluator *ev, const Module *module, const Module *owner,
                    const char *name) {
    return owner != ev->library || module == owner || !is_private(name);
}

Definition *module_find(Evaluator *ev, Module *module, const char *name, Definition **rival) {
    const GArray *reach = reach_of(ev, module);
    Definition *found = NULL;
    size_t distance = 0;
    for (guint i = 0; i < reach->len; i++) {
        ImportReach next = g_array_index(reach, ImportReach, i);
        if (found && (!rival || next.distance > distance))
            break;
        Definition *candidate = g_hash_table_lookup(next.module->names, name);
        if (!candidate || !can_see(ev, module, next.module, name))
            continue;
        if (found) {
            *rival = candidate;
            break;
        }
        found = candidate;
        distance = next.distance;
    }
    return found;
}

void module_offer_names(Evaluator *ev, Module *module, Spelling *spelling) {
    const GArray *reach = reach_of(ev, module);
    for (guint i = 0; i < reach->len; i++) {
        const Module *owner = g_array_index(reach, ImportReach, i).module;
        for (guint j = 0; j < owner->definitions->len; j++) {
            const Definition *definition = owner->definitions->pdata[j];
            if (can_see(ev, module, owner, definition->node->name))
                spelling_offer(spelling, definition->node->name);
        }
    }
    builtins_offer_names(spelling);
}

const char *parameters_text(Arena *arena, const Function *function) {
    if (function->builtin)
        return builtin_parameters_text(arena, function->builtin);
    if (!function->parameters)
        return "";
    const char *text = span_text(arena, function->parameters->span);
    return text[0] == '(' ? text : arena_printf(arena, "(%s)", text);
}
