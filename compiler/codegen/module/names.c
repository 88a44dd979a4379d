#include <string.h>

#include "codegen/module/entry.h"
#include "codegen/module/header.h"

// Keywords of C and C++, and what the header and the object use themselves. They only come up with
// an unusual prefix.
static const char reserved[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval"
    " constexpr constinit continue decltype default delete do double dynamic_cast else enum"
    " explicit export extern false float for friend goto if inline int long mutable namespace new"
    " noexcept not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires restrict return short signed sizeof static static_assert"
    " static_cast struct switch template this thread_local throw true try typedef typeid typename"
    " typeof typeof_unqual union unsigned using virtual void volatile wchar_t while xor xor_eq"
    " main malloc free memcpy memmove memset size_t uint32_t offsetof NULL"
    " NN_INFO_H NN_ABI_VERSION NN_F32 NN_F64 NN_NO_CLAIM NN_CLAIMED NN_LEMMA NN_PROVED ";

static bool is_c_name(const char *text) {
    return !g_ascii_isdigit(*text) &&
           text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")] == '\0';
}

bool names_check_prefix(const char *prefix, GError **error) {
    return is_c_name(prefix) || FAIL(error, ERROR_INPUT,
                                     "the prefix '%s' cannot start a C name: use letters, digits "
                                     "and '_', and no digit first",
                                     prefix);
}

static bool claim(GHashTable *owners, const char *identifier, const char *name, GError **error) {
    const char *owner = g_hash_table_lookup(owners, identifier);
    if (owner)
        return FAIL(error, ERROR_INPUT,
                    "the networks '%s' and '%s' would both define %s; rename one", owner, name,
                    identifier);
    g_hash_table_insert(owners, (void *)identifier, (void *)name);
    return true;
}

static bool claim_all(Arena *arena, GHashTable *owners, const char *symbol, const char *name,
                      GError **error) {
    for (size_t i = 0; i < SYMBOL_COUNT; i++) {
        const char *identifier = arena_printf(arena, "%s%s", symbol, symbol_suffixes[i]);
        if (!claim(owners, identifier, name, error))
            return false;
    }
    static const char *const macros[] = {"INPUTS",
                                         "OUTPUTS",
                                         "STACK_BYTES",
                                         "WORK_BYTES",
                                         "ROUNDING_BOUND",
                                         "APPROXIMATION_BOUND",
                                         "APPROXIMATION_PROVED"};
    g_autofree char *upper = g_ascii_strup(symbol, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(macros); i++) {
        const char *identifier = arena_printf(arena, "%s_%s", upper, macros[i]);
        if (!claim(owners, identifier, name, error))
            return false;
    }
    return true;
}

static bool check_symbol(Arena *arena, const char *symbol, const char *name, GError **error) {
    if (!*name || !is_c_name(symbol))
        return FAIL(error, ERROR_INPUT, "'%s' is not a C name: use letters, digits and '_'", name);
    if (strstr(reserved, arena_printf(arena, " %s ", symbol)))
        return FAIL(error, ERROR_INPUT,
                    "'%s' already has a meaning in C or C++; use another name or prefix", symbol);
    return true;
}

static bool claim_jacobian(Arena *arena, GHashTable *owners, const char *symbol, const char *name,
                           GError **error) {
    return claim(owners, arena_printf(arena, "%s_jacobian", symbol), name, error) &&
           claim(owners, arena_printf(arena, "%s_jacobian_batch", symbol), name, error);
}

const char *const *names_choose(Arena *arena, const char *prefix, const CodegenNetwork *networks,
                                size_t count, GError **error) {
    g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);
    const char **symbols = ARENA_NEW(arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        const char *name = networks[i].name;
        symbols[i] = arena_printf(arena, "%s%s", prefix, name);
        if (!check_symbol(arena, symbols[i], name, error) ||
            !claim_all(arena, owners, symbols[i], name, error) ||
            (networks[i].jacobian && !claim_jacobian(arena, owners, symbols[i], name, error)))
            return NULL;
    }
    return symbols;
}
