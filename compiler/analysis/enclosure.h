// The engine of bounds: an interval for every value of a program over a box, and linear bounds on
// any combination of its forms. enclosure.c has the method, and why it is sound.
#pragma once

#include "analysis/probe.h"

// A combination of values is at least constant + the sum of slopes[i] * input i, in each lane.
typedef struct {
    Lanes constant;
    Lanes least; // on the box; not a number where nothing is known
    Lanes slack; // what the constant has given up for rounding, and for noise
    Lanes *slopes;
} EnclosureBound;

// The working memory of one thread.
typedef struct Enclosure Enclosure;

// Of the terms of a row, its bias among them, on a box.
typedef struct {
    size_t count;    // of those that are not zero, but for the bias
    double mass;     // the sum of their magnitudes
    double squares;  // the sum of the squares of those
    double partial;  // the magnitude of the sum of any of them
    double operands; // the sum of the operands' magnitudes
    uint32_t row;
    double shared; // what `of_sum` gave
} EnclosureTerms;

// The error that compiled code may add to a value, as a sum's rounding, or a gate's.
typedef struct {
    double (*of_sum)(const void *data, const UnrolledSum *sum, const Ends *values); // for its rows
    double (*of_row)(const void *data, const UnrolledSum *sum, const EnclosureTerms *terms);
    double (*of_gate)(const void *data, const RelaxGate *gate, const Ends *values);
    const void *data;
} EnclosureNoise;

// It lives in `arena`. It keeps what enclosure_blame needs for the `watched` inputs. With `noise`,
// which is otherwise NULL, every bound also holds when each value is moved by up to that much.
Enclosure *enclosure_new(Arena *arena, const UnrolledProgram *program, const uint32_t *watched,
                         size_t watched_count, const EnclosureNoise *noise);

// `values` has an interval for each value: the box for the inputs, and for the others what is known
// from a larger box, or ENDS_UNKNOWN. They are narrowed in place, and must last until the next box.
// Past `most_steps` the rest get plain intervals.
void enclosure_narrow(Enclosure *enclosure, Ends *values, uint64_t most_steps);

// Narrows some sums that no gate reads, as it does those that gates do.
void enclosure_narrow_values(Enclosure *enclosure, const uint32_t *values, size_t count);

// Adds weight * value to the combination in one lane.
void enclosure_seed(Enclosure *enclosure, int lane, uint32_t value, double weight);
// Bounds the combinations from below, and resets them to zero. The result lasts until the next.
const EnclosureBound *enclosure_bound(Enclosure *enclosure);
// Turns the gates' planes so that the latest bound in lane 0 may be better next time. It writes
// over the probe's lane 0.
void enclosure_tilt(Enclosure *enclosure, Probe *probe, double rate);
// Adds, for each watched input, how much of what the latest bound lost is due to its width.
void enclosure_blame(Enclosure *enclosure, const Lanes *weights, double *blame);

// Divides an amount among them, by their shares in the width of a bent gate's operand.
void enclosure_share(const Enclosure *enclosure, uint32_t value, double amount, double *blame);

// Of each value, in the latest box.
const double *enclosure_noises(const Enclosure *enclosure);
// The steps taken since the last call, each roughly a nanosecond.
uint64_t enclosure_take_steps(Enclosure *enclosure);
