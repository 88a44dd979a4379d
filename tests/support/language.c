// An elaborator with its own arena and messages.
#include "support/language.h"

#include <string.h>

#include "support/testing.h"

Language language_open(void) {
    Language language = {.arena = arena_new(), .diagnostics = diagnostics_new()};
    language.elaborator = elaborator_new(graphs_new(language.arena), language.diagnostics);
    return language;
}

void language_close(Language *language) {
    arena_free(language->arena);
    diagnostics_free(language->diagnostics);
}

void language_expect(const Language *language, const char *text) {
    const char *messages = diagnostics_text(language->diagnostics);
    if (*text ? !strstr(messages, text) : *messages != '\0')
        fail_msg("expected '%s', but the messages are:\n%.2000s", text, messages);
}

void language_check(const char *source, const char *text) {
    g_auto(Language) language = language_open();
    elaborate_check(language.elaborator, &(Target){.kind = TARGET_SOURCE, .text = source});
    language_expect(&language, text);
}
