// Reading sources, and turning byte offsets into lines and columns.
#include "support/source.h"

#include <errno.h>
#include <string.h>

#include "support/error.h"

static const Source *adopt_text(Arena *arena, const char *name, const char *text, size_t length) {
    size_t mark = g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0;
    Source *source = ARENA_NEW(arena, Source, 1);
    source->name = arena_printf(arena, "%s", name);
    source->text = text + mark;
    source->length = length - mark;
    return source;
}

const Source *source_from_text(Arena *arena, const char *name, const char *text, size_t length) {
    char *copy = ARENA_NEW(arena, char, length + 1);
    memcpy(copy, text, length);
    return adopt_text(arena, name, copy, length);
}

// Stops soon after `limit` bytes, since a device or a pipe need never end.
static bool read_stream(FILE *file, GString *text, size_t limit) {
    char block[1 << 14];
    size_t count = sizeof block;
    while (count == sizeof block && text->len <= limit) {
        count = fread(block, 1, sizeof block, file);
        g_string_append_len(text, block, count);
    }
    return !ferror(file);
}

const Source *source_read(Arena *arena, const char *path, size_t limit, GError **error) {
    g_autoptr(GString) text = g_string_new("");
    FILE *file = fopen(path, "rb");
    int failure = file && read_stream(file, text, limit) ? 0 : errno;
    if (file)
        (void)fclose(file);
    if (failure) {
        g_set_error(error, NNC_ERROR, ERROR_INPUT, "cannot read '%s': %s", path,
                    g_strerror(failure));
        return NULL;
    }
    if (text->len > limit) {
        g_set_error(error, NNC_ERROR, ERROR_LIMIT, "'%s' is past the limit of %zu bytes a file",
                    path, limit);
        return NULL;
    }
    size_t length = text->len;
    char *bytes = g_string_free(g_steal_pointer(&text), FALSE);
    arena_defer(arena, g_free, bytes);
    return adopt_text(arena, path, bytes, length);
}

Position span_position(Span span) {
    const char *text = span.source->text;
    Position position = {.line = span.source->lines_before + 1,
                         .column = 1,
                         .whole_line = {span.source, 0, span.start}};
    for (size_t i = 0; i < span.start; i++) {
        if (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n')) {
            position.line++;
            position.column = 1;
            position.whole_line.start = i + 1;
        } else if ((text[i] & 0xC0) != 0x80) {
            position.column++;
        }
    }
    size_t *end = &position.whole_line.end;
    while (*end < span.source->length && text[*end] != '\n' && text[*end] != '\r')
        ++*end;
    return position;
}

char *span_text(Arena *arena, Span span) {
    char *text = ARENA_NEW(arena, char, span.end - span.start + 1);
    size_t length = 0;
    for (size_t i = span.start; i < span.end; i++) {
        char byte = span.source->text[i];
        if (!g_ascii_isspace(byte))
            text[length++] = byte;
        else if (length > 0 && text[length - 1] != ' ')
            text[length++] = ' ';
    }
    return text;
}
