// Values with nothing free, as C asks for them: of a user's expression, or of a library function.
#pragma once

#include "elaborate/elaborate.h"

struct Scope;

typedef enum { CONSTANT_NUMBER, CONSTANT_BOOL, CONSTANT_LIST, CONSTANT_NETWORK } ConstantKind;

typedef struct Constant Constant;
struct Constant {
    ConstantKind kind;
    const fmpq *number; // the number itself if `exact`, and else within 2^-256 of it
    bool exact;
    bool truth;
    size_t count;
    const Constant *items;
    const struct Term *network; // closed; no weight has been built
};

// Below, a NULL scope has just the library's names, and a NULL result is a failure.

// `outer` with the "name=EXPR" `bindings` (ended by NULL; or NULL), and then with `number`.
const struct Scope *elaborate_scope(Elaborator *ev, const struct Scope *outer,
                                    const char *const *bindings, NumberBinding number);
const Constant *elaborate_constant(Elaborator *ev, const char *expression,
                                   const struct Scope *scope);
// The same, but it sets `error` to the first error's message, and adds no diagnostics.
const Constant *elaborate_quietly(Elaborator *ev, const char *expression, const struct Scope *scope,
                                  GError **error);
// Calls the library's function of this name. A number is taken to be its `number`.
const Constant *elaborate_call(Elaborator *ev, const char *name, size_t count,
                               const Constant *arguments);
#define ELABORATE_CALL(ev, name, ...)                                                              \
    elaborate_call(ev, name, G_N_ELEMENTS(((Constant[]){__VA_ARGS__})), (Constant[]){__VA_ARGS__})

static inline Constant constant_from_number(const fmpq *number) {
    return (Constant){.kind = CONSTANT_NUMBER, .number = number, .exact = true};
}

static inline Constant constant_from_bool(bool truth) {
    return (Constant){.kind = CONSTANT_BOOL, .truth = truth};
}

static inline Constant constant_from_list(const Constant *items, size_t count) {
    return (Constant){.kind = CONSTANT_LIST, .count = count, .items = items};
}
