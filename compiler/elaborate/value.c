// Scopes, and the questions that can be asked of a value without evaluating anything.
#include "elaborate/value.h"

#include <string.h>

const Scope *scope_bind(Arena *arena, const Scope *outer, const char *name, Value value) {
    Scope *scope = ARENA_NEW(arena, Scope, 1);
    *scope = (Scope){.name = name, .value = value, .outer = outer, .module = outer->module};
    return scope;
}

const Scope *scope_find(const Scope *scope, const char *name) {
    for (; scope->name; scope = scope->outer)
        if (strcmp(scope->name, name) == 0)
            return scope;
    return NULL;
}

bool value_is_closed(Value value) {
    switch (value.kind) {
    case VALUE_NUMBER:
    case VALUE_BOOL:
        return formula_is_closed(value.formula);
    case VALUE_LIST:
        return value.list->closed;
    case VALUE_NETWORK:
        return value.term->variables->count == 0 && !value.term->opaque;
    case VALUE_FUNCTION:
        return value.function->closed;
    default:
        return !value_kind_is_open(value);
    }
}

static bool is_written_list(Value value) {
    return value.kind == VALUE_LIST && value.list->kind == LIST_WRITTEN;
}

bool value_same(Value a, Value b) {
    if (a.identity == b.identity)
        return a.kind == b.kind;
    if (!is_written_list(a) || !is_written_list(b) || a.list->count != b.list->count)
        return false;
    for (size_t i = 0; i < a.list->count; i++)
        if (a.list->items[i].identity != b.list->items[i].identity ||
            a.list->items[i].kind != b.list->items[i].kind)
            return false;
    return true;
}

guint value_hash(Value value) {
    return is_written_list(value) ? value.list->hash : g_direct_hash(value.identity);
}

const char *value_kind_name(ValueKind kind) {
    static const char *const names[] = {
        [VALUE_NONE] = "nothing",        [VALUE_NUMBER] = "a number",
        [VALUE_BOOL] = "a condition",    [VALUE_STRING] = "a string",
        [VALUE_LIST] = "a list",         [VALUE_NETWORK] = "a network",
        [VALUE_FUNCTION] = "a function", [VALUE_TRACE] = "a number",
        [VALUE_UNKNOWN] = "unknown",     [VALUE_MAYBE_NUMBER] = "unknown",
    };
    return names[kind];
}
