// How well a claim is known to hold, and the words for that in every report and file.
#pragma once

typedef enum { STANDING_CLAIMED, STANDING_LEMMA, STANDING_PROVED } Standing;

// One word, for programs: "claimed", "lemma" or "proved".
const char *standing_name(Standing standing);
// "proved" or "open". A refuted claim is an error, so no network carries one.
const char *standing_verdict(Standing standing);
// For people: the verdict, and what an open claim rests on. Safe in LaTeX, XML and comments.
const char *standing_text(Standing standing);
