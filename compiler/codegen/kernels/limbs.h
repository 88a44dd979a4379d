// Long numbers in generated code, one to a lane. The same kernel gives loops over memory or
// straight-line code in registers: a length or an index is a Code, and FOR_LIMBS runs either in the
// generated code or here.
#pragma once

#include "analysis/wide_plan.h"
#include "codegen/llvm/emitter.h"

enum { LIMB_MASK = (1 << WIDE_LIMB_BITS) - 1 };

// LongLengths, as sizes: constants in an unrolled step, and else read from the wiring.
typedef struct {
    Code operand, weight, result, shift, guard, grid, inner, columns;
} LimbCounts;

// A long step being emitted, for the lanes of one register.
typedef struct {
    const LlvmEmitter *e;
    const StepKind *kind;
    LimbCounts n;
    unsigned slot_lanes;
    Code frame;    // moved to the first of those lanes, as is `spare`
    Code operands; // their slots, in the wiring, and then the result's
    Code operand_count;
    Code slots[3]; // the first of those, where they were read ahead of a loop
    Code table, spare;
    Code pending; // a variable: the most products that a column has taken since its last carry
    Code only;    // if not NULL, the lanes whose result is stored
} LongSite;

// Consecutive limbs: in variables, or else at an address.
typedef struct {
    Code count;
    Code *variables, address;
    bool narrow; // they are 32 bits each, and the same for every lane
} Limbs;

// The result comes after the operands.
Code long_operand_address(const LongSite *site, Code index);
Limbs long_operand(const LongSite *site, Code index);
Limbs long_result(const LongSite *site);
Limbs limbs_in_table(Code address, Code count);
// Moves on by `count` 32-bit entries.
Code table_after(const LongSite *site, Code address, Code count);
Limbs limbs_new(LongSite *site, Code count);
Limbs limbs_part(const LongSite *site, Limbs limbs, Code first, Code count);
Code limb_get(const LongSite *site, Limbs limbs, Code index);
void limb_set(const LongSite *site, Limbs limbs, Code index, Code value);
Code limb_index(const LongSite *site, int index);
Code limb_index_plus(const LongSite *site, Code index, int more);
// Held from 0 to `end`.
Code limb_index_within(const LongSite *site, Code index, Code end);
Code limb_last(const LongSite *site, Limbs limbs);
void limb_set_last(const LongSite *site, Limbs limbs, Code value);

typedef struct {
    LlvmLoop loop;
    Code index, end;
    bool more;
} LimbLoop;

LimbLoop limb_loop_begin(const LongSite *site, Code first, Code end);
void limb_loop_next(const LongSite *site, LimbLoop *loop);
#define FOR_LIMBS_BETWEEN(site, name, first, end)                                                  \
    for (LimbLoop name = limb_loop_begin(site, first, end); (name).more;                           \
         limb_loop_next(site, &(name)))
#define FOR_LIMBS(site, name, end) FOR_LIMBS_BETWEEN (site, name, limb_index(site, 0), end)

// Integers of 64 bits.
Code word_constant(const LongSite *site, int64_t value);
Code word_op(const LongSite *site, LLVMOpcode op, Code a, Code b);
Code word_op_by(const LongSite *site, LLVMOpcode op, Code a, int64_t b);
Code word_compare(const LongSite *site, LLVMIntPredicate predicate, Code a, int64_t b);
// `a` where the condition holds, and else zero.
Code word_if(const LongSite *site, Code condition, Code a);
// The low WIDE_LIMB_BITS, read as signed.
Code limb_signed(const LongSite *site, Code word);
// The same limb, in a form that tells LLVM to multiply 32 bits by 32.
Code limb_narrowed(const LongSite *site, Code limb);

// Columns are limbs that have not been carried. They start at `bias`, or at zero if that is NULL.
Limbs columns_new(LongSite *site, const Limbs *bias);
void columns_add(const LongSite *site, Limbs columns, Limbs a);
// Adds a * b, moved up by `place` limbs. No limb of either is larger than 2^WIDE_LIMB_BITS.
void columns_add_product(const LongSite *site, Limbs columns, Limbs a, Limbs b, Code place);
// To be called after each term of a sum.
void columns_relieve(const LongSite *site, Limbs columns, int products);
// Carries, and stores the step's result.
void columns_finish(const LongSite *site, Limbs columns);

// The kernels.
typedef void LongKernel(LongSite *site);
LongKernel emit_long_from_float, emit_long_from_moderate_float, emit_long_to_float;
void emit_long_point_sum(LongSite *site, Limbs bias, Code weights);

// Runs a run of long steps, whose wiring starts with their count, and gives the end of that.
Code emit_long_run(const LlvmEmitter *e, const StepKind *kind, Code frame, Code wiring, Code record,
                   Code spare);
