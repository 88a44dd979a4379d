// Networks for a function of one value: a table, or polynomials, perhaps after folding a wave.
#pragma once

#include "approx/circuit.h"
#include "approx/cone.h"
#include "numeric/polyline.h"

typedef struct Spline Spline;
typedef struct WaveFold WaveFold;

// If its argument is off by e, the network is off by at most error + slope * e.
typedef struct {
    Amount error, slope;
    size_t cost;     // neurons, and LAYER_COST a layer; SIZE_MAX if no fit was found
    size_t appetite; // in proportion to the cost that a doubled tolerance would save
    const Polyline *table;
    const Spline *spline;
    const WaveFold *fold;
} CurveFit;

#define NO_CURVE ((CurveFit){.cost = SIZE_MAX})

// The function is `cone`, of one leaf, on the leaf's range.
typedef struct {
    const Cone *cone;
    Amount tolerance; // positive
    slong bits;
    bool sketch; // estimate the figures quickly; such a curve can't be built
} CurveRequest;

// The cheapest construction of `top` from `argument`.
CurveFit curve_fit(Recipe *recipe, RecipeStep *top, const RecipeStep *argument, Amount tolerance,
                   bool sketch);
// Adds it to an open sum.
void curve_add(Circuit *circuit, Signal *sum, const CurveFit *curve, const Signal *argument);

// The constructions that those choose from.
CurveFit table_fit(const CurveRequest *request);
void table_add(Circuit *circuit, Signal *sum, const Polyline *table, const Signal *argument);
CurveFit spline_fit(const CurveRequest *request, size_t cost_to_beat);
void spline_add(Circuit *circuit, Signal *sum, const Spline *spline, const Signal *argument);

// Visits cells that cover the leaf's range, from left to right. A cell that is declined is halved.
typedef enum { CELL_TAKEN, CELL_DECLINED, CELL_GIVE_UP } CellVerdict;
typedef CellVerdict CellVisitor(void *data, Interval cell);
bool curve_cover(const CurveRequest *request, CellVisitor *visit, void *data);
