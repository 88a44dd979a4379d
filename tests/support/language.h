// Running the front end on text, for tests.
#pragma once

#include "elaborate/elaborate.h"

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    Elaborator *elaborator;
} Language;

Language language_open(void);
void language_close(Language *language);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Language, language_close)

// Fails the test unless the messages so far contain `text`; "" asks for no messages at all.
void language_expect(const Language *language, const char *text);
// Checks `source` as a file, and expects `text` of its messages.
void language_check(const char *source, const char *text);
