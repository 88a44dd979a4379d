// A network whose dimensions and weights are formulas: a family, or one of its members.
// Terms are hash-consed and lazy. Building one computes its dimensions and depth, and no weights.
#pragma once

#include "graph/graph.h"
#include "symbolic/formula.h"

typedef enum {
    TERM_MATRIX,     // formulas: the weights row by row, then the biases
    TERM_TABLE,      // formulas: row, column, weight, bias
    TERM_EYE,        //
    TERM_ACTIVATION, // `activation`
    TERM_COMBINE,    // `parts`, joined by `operation`
    TERM_GENERATE,   // formulas: index, low, high; parts[0] at each index, joined by `operation`
    TERM_SCALE,      // formulas: the factor
    TERM_REPEAT,     // formulas: the count
    TERM_COPIES,     // formulas: the count
    TERM_DAMP,       //
    TERM_IF,         // formulas: the condition
    TERM_OPAQUE,     // formulas: the object that names it
    TERM_GRAPH,      // `graph`
    TERM_LABEL,      // `label`; formulas: what it is made from
} TermKind;

// Makes a label from the closed values of the formulas given to term_label. NULL on failure.
typedef const Label *LabelMaker(void *data, const Formula *const *values, GError **error);

typedef struct {
    LabelMaker *make;
    void *data;
} LazyLabel;

typedef struct Term Term;
struct Term {
    TermKind kind;
    guint hash;
    uint32_t id;     // order of creation
    uint32_t height; // of the tree; past TERM_HEIGHT_LIMIT it can't be measured or instantiated
    bool smooth;     // some neuron may not be a ReLU
    bool opaque;     // holds an opaque network or formula, so it can't be instantiated
    bool random;     // holds draws that wait for a generator's index
    const Formula *inputs, *outputs, *depth;
    const Variables *variables;       // all the free ones
    const Variables *shape_variables; // those that the layers' widths may depend on
    size_t part_count, formula_count;
    const Term *const *parts;
    const Formula *const *formulas;
    union {
        GraphKind operation;
        const Activation *activation;
        const Graph *graph;
        const LazyLabel *label;
    };
};

// The table of terms. It lives in the algebra's arena.
typedef struct Terms Terms;
Terms *terms_new(Algebra *algebra, Graphs *graphs);
Algebra *terms_algebra(Terms *terms);

typedef enum {
    OBLIGATION_FITS,         // `left` inputs of operand `part` - 1 == `right` outputs of `part`
    OBLIGATION_SAME_DEPTH,   // `left` of operand 0 == `right` of operand `part`
    OBLIGATION_SAME_INPUTS,  // likewise
    OBLIGATION_SAME_OUTPUTS, // likewise
    OBLIGATION_SQUARE,       // `left` inputs == `right` outputs of what is repeated
    OBLIGATION_AT_LEAST,     // the dimension, count or number of operands `left` >= `right`
    OBLIGATION_RELU,         // the operand has no smooth neurons
} ObligationKind;

// What must hold for a term to mean anything. For a generator it must hold at each index of
// `range`, and `right` speaks of the operand at that index; otherwise range.index is NULL.
typedef struct {
    ObligationKind kind;
    const Formula *condition, *left, *right;
    size_t part;
    IndexRange range;
} Obligation;

// Constructors append what they need, unless plainly true, to `obligations`: an array of
// Obligation, or NULL. The caller proves those, and has checked that counts are whole.

// `weights` is row-major; a NULL `bias` is zero.
const Term *term_matrix(Terms *terms, size_t rows, size_t columns, const Formula *const *weights,
                        const Formula *const *bias);
// The affine map with entries `weight` and `bias` at the variables `row` and `column`, from 1.
const Term *term_table(Terms *terms, const Formula *rows, const Formula *columns,
                       const Formula *row, const Formula *column, const Formula *weight,
                       const Formula *bias, GArray *obligations);
const Term *term_eye(Terms *terms, const Formula *dimension, GArray *obligations);
const Term *term_activation(Terms *terms, const Activation *activation, const Formula *dimension,
                            GArray *obligations);
// One whose formula waits for the value of `parameter`. It has measures, but no instance.
const Term *term_open_activation(Terms *terms, const Formula *parameter, const Formula *dimension,
                                 GArray *obligations);
// `operation` is GRAPH_COMPOSE, GRAPH_PARALLEL, GRAPH_MERGE or GRAPH_SUM, and `count` >= 1.
// Operands are in the order written: of a composition, the last one runs first.
const Term *term_combine(Terms *terms, GraphKind operation, const Term *const *parts, size_t count,
                         GArray *obligations);
// The same over `body` at each index. Only a composition may be empty: it is then an `eye`.
const Term *term_generate(Terms *terms, GraphKind operation, IndexRange range, const Term *body,
                          GArray *obligations);
const Term *term_scale(Terms *terms, const Formula *factor, const Term *part);
const Term *term_repeat(Terms *terms, const Term *part, const Formula *count, GArray *obligations);
const Term *term_copies(Terms *terms, const Term *part, const Formula *count, GArray *obligations);
const Term *term_damp(Terms *terms, const Term *part, GArray *obligations);
const Term *term_if(Terms *terms, const Formula *condition, const Term *then,
                    const Term *otherwise);
// A network known only by name: a parameter (`object` is a variable) or a recursive call (a
// FORMULA_CALL). A NULL dimension or depth is `inputs(object)` and so on.
const Term *term_opaque(Terms *terms, const Formula *object, const Formula *inputs,
                        const Formula *outputs, const Formula *depth);
const Term *term_graph(Terms *terms, const Graph *graph);
// `part`, instantiated with a label. `data` must outlive the terms; equal arguments, equal term.
const Term *term_label(Terms *terms, const Term *part, LabelMaker *make, void *data,
                       const Formula *const *formulas, size_t count);
