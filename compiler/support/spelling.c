// Edit distance without regard to case, in which swapping two neighbours is one edit.
#include "support/spelling.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

enum { LONGEST_WORD = 64 };

static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    unsigned char table[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t edits = i + j;
            if (i > 0 && j > 0) {
                bool differ = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);
                edits =
                    MIN(table[i - 1][j - 1] + differ, MIN(table[i - 1][j], table[i][j - 1]) + 1);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                edits = MIN(edits, table[i - 2][j - 2] + 1U);
            table[i][j] = edits;
        }
    }
    return table[a_length][b_length];
}

Spelling spelling_start(const char *word) {
    return (Spelling){.word = word, .distance = (strlen(word) + 1) / 3 + 1};
}

void spelling_offer(Spelling *spelling, const char *candidate) {
    size_t length = strlen(spelling->word), candidate_length = strlen(candidate);
    if (length > LONGEST_WORD || candidate_length > LONGEST_WORD)
        return;
    size_t distance = edit_distance(spelling->word, length, candidate, candidate_length);
    if (distance < spelling->distance) {
        spelling->best = candidate;
        spelling->distance = distance;
    }
}
