// Errors, warnings and notes, collected as a run goes and rendered as a C compiler would:
//
//   file.nn:3:9: error: the message
//       3 | net f = g @ h
//         |         ^~~~~
#pragma once

#include "support/source.h"

typedef enum { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_ERROR } Severity;

// Each message is rendered when it is added, so the list may outlive the sources.
typedef struct Diagnostics Diagnostics;

Diagnostics *diagnostics_new(void) G_GNUC_WARN_UNUSED_RESULT;
void diagnostics_free(Diagnostics *diagnostics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diagnostics, diagnostics_free)

// A note belongs to the message before it. A repeated message is dropped with its notes, and so
// is every one after the first DIAGNOSTICS_LIMIT errors.
void diagnostics_add(Diagnostics *diagnostics, Severity severity, Span span, const char *format,
                     ...) G_GNUC_PRINTF(4, 5);
#define diagnostics_error(list, ...) diagnostics_add(list, SEVERITY_ERROR, __VA_ARGS__)
#define diagnostics_warning(list, ...) diagnostics_add(list, SEVERITY_WARNING, __VA_ARGS__)
#define diagnostics_note(list, ...) diagnostics_add(list, SEVERITY_NOTE, __VA_ARGS__)

enum { DIAGNOSTICS_LIMIT = 20 };

// How many errors were added, the dropped ones included.
size_t diagnostics_error_count(const Diagnostics *diagnostics);
// Everything so far, each line ended by a newline; "" if there is nothing. The list owns it.
const char *diagnostics_text(const Diagnostics *diagnostics);

// The same in parts, for an editor.
typedef struct {
    Severity severity;
    char *file;        // NULL without a position
    size_t start, end; // in bytes
    char *message;
} Diagnostic;

const GArray *diagnostics_list(const Diagnostics *diagnostics);

// For code that reports through GError: sets an ERROR_INPUT whose message is
// "file:line:col: error: ...", the line and the caret, without a last newline. Always false.
bool fail_at(GError **error, Span span, const char *format, ...) G_GNUC_PRINTF(3, 4);
// Whether `error` came from fail_at, and so needs no "error: " before it.
bool error_has_position(const GError *error);
// Sets `error`, like fail_at, to all that the list holds. Always false.
bool diagnostics_to_gerror(const Diagnostics *diagnostics, GError **error);
// Adds `error` at `span`, or as it is if it has a position of its own.
void diagnostics_add_gerror(Diagnostics *diagnostics, Span span, const GError *error);
