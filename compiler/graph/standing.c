#include "graph/standing.h"

static const struct {
    const char *name, *verdict, *text;
} WORDS[] = {
    [STANDING_CLAIMED] = {"claimed", "open", "open: claimed, not proved"},
    [STANDING_LEMMA] = {"lemma", "open", "open: a paper's lemma, not proved by nnc"},
    [STANDING_PROVED] = {"proved", "proved", "proved"},
};

const char *standing_name(Standing standing) {
    return WORDS[standing].name;
}

const char *standing_verdict(Standing standing) {
    return WORDS[standing].verdict;
}

const char *standing_text(Standing standing) {
    return WORDS[standing].text;
}
