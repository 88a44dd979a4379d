// Texts that errors point into. A position is a byte offset; lines and columns are worked out
// only when a message is printed.
#pragma once

#include "support/arena.h"

typedef struct {
    const char *name; // as messages show it
    const char *text; // `length` bytes, then a NUL
    size_t length;
    bool builtin;        // part of nnc's own library
    size_t lines_before; // if it is a piece of a longer text
} Source;

// The bytes from `start` up to `end`. A span without a source has no position.
typedef struct {
    const Source *source;
    size_t start, end;
} Span;

#define NO_SPAN ((Span){0})

typedef struct {
    size_t line, column; // from 1; the column counts characters
    Span whole_line;     // without its line break
} Position;

// Copies `name` and `text`, less a leading UTF-8 byte order mark.
const Source *source_from_text(Arena *arena, const char *name, const char *text, size_t length);
// The same for a file (or a pipe) of at most `limit` bytes; NULL on failure.
const Source *source_read(Arena *arena, const char *path, size_t limit, GError **error);

// Where the span starts. Lines end with LF, CRLF or CR.
Position span_position(Span span);
// The span's text, with each run of white space made one blank.
char *span_text(Arena *arena, Span span);

static inline Span span_join(Span first, Span last) {
    return (Span){first.source, first.start, last.end};
}
