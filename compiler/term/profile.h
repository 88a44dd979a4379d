// The widths of a network's hidden layers, from the input on, as a tree that stays small however
// many layers there are. Any run may be empty.
#pragma once

#include "term/term.h"

typedef enum {
    PROFILE_RUN,      // `length` layers of `width`
    PROFILE_SEQUENCE, // `parts`, one after another
    PROFILE_REPEAT,   // parts[0], `times` times
    PROFILE_CHAIN,    // parts[0] at each index of `range`, from the high end if `descending`
    PROFILE_IF,       // parts[0] if `condition`, else parts[1]
    PROFILE_OPAQUE,   // `times` the hidden widths of `network`, plus `width`
} ProfileKind;

typedef struct Tally Tally;

typedef struct Profile Profile;
struct Profile {
    ProfileKind kind;
    const Formula *length;
    const Formula *assumptions; // under which it was made
    bool holds_opaque;
    bool tabulated;   // holds layers that were lined up one by one
    size_t run_count; // its leaves, up to PROFILE_MAX_STEPS
    size_t part_count;
    const Profile *const *parts;
    const Formula *width, *times, *condition;
    IndexRange range;
    bool descending;
    const Term *network; // a TERM_OPAQUE
    Tally **tallies;     // those worked out so far
};

const Profile *term_profile(Terms *terms, const Term *term, const Formula *assumptions);

// Where profiles are being made, and what is known there.
typedef struct {
    Terms *terms;
    Algebra *algebra;
    const Formula *assumptions;
    size_t *steps; // counts against PROFILE_MAX_STEPS
} Scene;

Scene scene_where(Scene scene, const Formula *condition);
const Formula *scene_simplify(Scene scene, const Formula *formula);

const Profile *profile_run(Scene scene, const Formula *width, const Formula *length);
const Profile *profile_empty(Scene scene);
const Profile *profile_sequence(Scene scene, const GPtrArray *parts);
const Profile *profile_repeat(Scene scene, const Profile *part, const Formula *times);
const Profile *profile_chain(Scene scene, IndexRange range, bool descending, const Profile *body);
const Profile *profile_if(Scene scene, const Formula *condition, const Profile *then,
                          const Profile *otherwise);
const Profile *profile_opaque(Scene scene, const Term *network, const Formula *times,
                              const Formula *plus);
// One layer of `width` at each index.
const Profile *profile_table(Scene scene, IndexRange range, const Formula *width);
// The same tree over other parts.
const Profile *profile_with_parts(Scene scene, const Profile *profile, const GPtrArray *parts);

// Each width w becomes times * w + plus.
const Profile *profile_stretch(Scene scene, const Profile *profile, const Formula *times,
                               const Formula *plus);
// Layer by layer, for profiles of one length.
const Profile *profile_add(Scene scene, const Profile *a, const Profile *b);
const Profile *profile_add_over(Scene scene, IndexRange range, const Profile *body);
// The width of the layer that has `position` layers before it.
const Formula *profile_width_at(Terms *terms, const Profile *profile, const Formula *position);

// Totals of a profile that follows a layer of width `before`.
struct Tally {
    const Formula *before;
    const Formula *weights; // of the maps into its layers
    const Formula *neurons;
    const Formula *widest; // 0 if it is empty; counts the ends of an opaque network too
    const Formula *last;   // `before` if it is empty
    Tally *next;
};

const Tally *profile_tally(Terms *terms, const Profile *profile, const Formula *before);
