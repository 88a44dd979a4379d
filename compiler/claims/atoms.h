// Functions of quantities. Each gives an identity: what its argument's range settles is written
// out, and the rest is an atom.
#pragma once

#include "claims/quantity.h"

// The function that `rule` describes, for any kind but ATOM_LEAF.
QuantityForm atoms_apply(QuantitySpace *space, AtomRule rule, QuantityForm u);
// Whether that function repeats, and if so its period, which is rounded if it is irrational.
const fmpq *atoms_period(QuantitySpace *space, AtomRule rule, slong bits);

// Any operator of formulas but SCALAR_SELECT; `b` is unused by one of a single operand.
QuantityForm atoms_scalar(QuantitySpace *space, ScalarOp op, QuantityForm a, QuantityForm b);
// c > 0 ? a : b
QuantityForm atoms_select(QuantitySpace *space, QuantityForm c, QuantityForm a, QuantityForm b);
QuantityForm atoms_step(QuantitySpace *space, QuantityForm u);
QuantityForm atoms_ramp(QuantitySpace *space, QuantityForm u);
// As IR_TRIANGLE and IR_CHORD.
QuantityForm atoms_triangle(QuantitySpace *space, QuantityForm u);
QuantityForm atoms_chord(QuantitySpace *space, QuantityForm u, slong grid, const fmpq *limit);

// For atoms.c: one kind each, with u's range as tight as it is known.
typedef QuantityForm AtomMaker(QuantitySpace *space, AtomRule rule, QuantityForm u);
AtomMaker atoms_make_ramp, atoms_make_step, atoms_make_fraction, atoms_make_curve, atoms_make_wave,
    atoms_make_chord, atoms_make_smooth;
