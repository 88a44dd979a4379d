// A program as the emitters see it, the same for every CPU variant.
//
// Functions that differ only in their constants have one shape, and a shape has one body. A
// constant on which all its functions agree is fixed in that body; the others make up each
// function's record, which the caller passes. Values live in the numbered slots of a frame: one
// number a slot for one point, and a few vectors a slot for a tile of points.
//
// A short shape becomes straight-line code. A long one is tabled: its steps are data for a runner,
// which has one loop for each class of step, so that code stops growing with the description. So is
// any shape with a long step (long_steps.h), whose operands and result are several slots each.
#pragma once

#include "analysis/plan.h"
#include "codegen/schedule/long_steps.h"
#include "codegen/schedule/pool.h"

// A step is an operation of the IR. These have constants, of which offsets into the pool come
// first:
//
//   linear     bias, weights
//   clamp      low, high
//   chord      limit, 1/h, h^2
//   hinges     the curve's; first value; a knot and a change of slope for each piece
//   table      offset of (value, difference) pairs; the curve's; the number of pieces
//   search     offsets of the knots and of (value, slope) pairs; the curve's
//   dense      offsets of the weights, the biases and the leaks
//   call       offset of the callee's record
//   map        offsets of the callee's record, and of a list for each input that has no operands
//   long       offsets of the callee's record, if it has one, and of its table

// The constants that every curve has.
enum { CURVE_FIRST_KNOT, CURVE_LAST_KNOT, CURVE_LEFT_SLOPE, CURVE_RIGHT_SLOPE, CURVE_CONSTANTS };

typedef enum {
    STEP_RECTIFIED = 1, // a linear or dense step ends with ReLU
    STEP_HAS_LOW = 2,   // a clamp's end, or a curve's tail
    STEP_HAS_HIGH = 4,
    STEP_PERIODIC = 8,
    STEP_IN_PLACE = 16, // a block step's operands are consecutive slots already
    STEP_MAY_SKIP = 32, // a dense step's code should look for zero operands
    STEP_LEAKY = 64,    // a dense step ends with a leak for each row
    STEP_BLOCK = 128,   // it reads and writes consecutive slots; any other step runs in registers
    STEP_CARRIES_BETWEEN = 256, // a long sum has more products than its columns hold
    STEP_WINDOWED = 512,     // a long sum of many terms, with LONG_WINDOW zeros around its weights
    STEP_ONE_TERM = 1 << 10, // an unrolled long sum, of a kind that never has another count
    STEP_SHORT_HEAD = 1 << 11, // a conversion whose last two limbs make an integer below 2^50
    STEP_BY_FOURS =
        1 << 12, // a block step gathers its operands so many consecutive slots at a time
    STEP_BY_SIXTEENS = 1 << 13,
    STEP_LEADS = 1 << 14,     // the entry's first dense step; a tile runs it as it loads its inputs
    STEP_QUANTIZED = 1 << 15, // a dense step in 16-bit integers: see quantized_steps.h
} StepFlag;

// What a step's code depends on. It has no padding, and is compared by bytes.
typedef struct {
    uint8_t op, form; // an IrOp or a LongOp; a curve's IrCurveForm, or a map's shared inputs
    uint16_t flags;
    uint32_t operand_count, result_count, constant_count;
    uint32_t size;   // pieces of hinges, bisections of a search, a map's blocks, a stretch
    uint32_t callee; // a shape's index
    uint64_t iterations;
    LongLengths lengths;
} StepKind;

typedef struct {
    StepKind kind;
    uint32_t first_operand, first_constant, first_result;
    uint32_t epoch; // values stay in registers only within one
} Step;

enum { FIXED = -1 };
// Bit i of a map's form says that block i of its operands is one value, over and over.
enum { MOST_SHARED_INPUTS = 8 };

// The tabled steps that share a loop.
typedef struct {
    StepKind kind;
    uint32_t index;
    bool ragged; // linear steps of any length: the tables give it, and hold every constant
    const double *constants;
    int32_t *places; // counted from the step's own part of the record
    uint32_t record_words;
} StepClass;

typedef struct Shape Shape;

// The code of all the tabled shapes of one height. None of them calls another, so no call recurses.
typedef struct {
    const Shape *first; // stands for them all as a callee
    GPtrArray *classes;
    GHashTable *known;
} Runner;

// One of the functions that have a shape. Both lists are NULL once its record is written.
typedef struct {
    double *constants;
    const uint32_t *callees; // for each step that calls: which function of the callee's shape
} ShapeFunction;

struct Shape {
    uint32_t index, input_count, output_count, value_count;
    uint32_t step_count, operand_count, constant_count;
    Step *steps;
    const uint32_t *operands, *outputs;
    bool outputs_in_place;
    guint hash;

    size_t weight;   // about the instructions of its straight-line code
    uint32_t height; // of its tree of calls
    bool inlined;
    double scalar_work, dense_work; // operations and multiply-adds in one run, callees included

    GArray *functions;       // ShapeFunction
    const double *constants; // the first function's
    int32_t *places;         // for each constant: its word in the record, or FIXED
    uint32_t *records;       // for each function: its record's offset

    // Inputs are the first slots. From `staging` on come gathered operands and callees' frames.
    uint32_t *slots;
    bool *stored; // straight-line code must write the value to its slot
    uint32_t staging, output_slot;
    size_t frame_slots;

    // A tabled shape's records start with the offset of its wiring. That is `staging`; runs of
    // (class, count, then the operand and result slots of each step); END_OF_WIRING; the number of
    // outputs to gather, and their slots; and `output_slot`. A ragged step or a long sum starts
    // with its operand count, and a block step has one result slot. Long steps that are not
    // unrolled have their LongLengths after the count.
    Runner *runner; // NULL unless tabled
    const StepClass **classes;
    uint32_t wiring;
};

typedef struct {
    Pool *pool;
    GPtrArray *shapes, *by_height;
    const Shape *entry;
    uint32_t entry_record;
    size_t dense_sizes;              // distinct, each with code of its own
    size_t dense_bytes;              // of all the packed weights
    bool frugal;                     // it is never emitted for tiles
    bool may_skip;                   // in some dense step
    bool wide;                       // it is for a plan in wide arithmetic
    bool vectors;                    // the target has them
    bool quantized, inputs_by_point; // see quantized_steps.h
} Schedule;

// Dense weights are packed in panels of this many rows, each panel column by column.
enum { PANEL_ROWS = 16 };
enum { END_OF_WIRING = -1 };

static inline bool step_is_block(const StepKind *kind) {
    return kind->flags & STEP_BLOCK;
}

// It is a block step, but reads each operand where that lies.
static inline bool step_is_long(const StepKind *kind) {
    return kind->op >= IR_OP_COUNT;
}

// A dense step of several `iterations` applies one map at so many positions, each with operands and
// results of its own. It too reads each operand where that lies, and so is tabled. The wiring has
// one slot for each stretch of `size` operands, which are consecutive.
static inline bool step_slides(const StepKind *kind) {
    return kind->op == IR_DENSE && kind->iterations > 1;
}

static inline bool step_reads_wiring(const StepKind *kind) {
    return step_is_long(kind) || step_slides(kind);
}

static inline bool step_calls(const StepKind *kind) {
    return kind->op == IR_CALL || kind->op == IR_MAP;
}

// In place, each block of a step's operands is consecutive slots. A map of several always is.
static inline uint32_t step_operand_blocks(const StepKind *kind) {
    return kind->op == IR_MAP ? kind->size : 1;
}

// Of a step that is not a call.
static inline size_t gathered_slots(const StepKind *kind) {
    bool gathers =
        step_is_block(kind) && !step_reads_wiring(kind) && !(kind->flags & STEP_IN_PLACE);
    return gathers ? kind->operand_count : 0;
}

static inline uint32_t gathered_stretch(const StepKind *kind) {
    return kind->flags & STEP_BY_SIXTEENS ? 16 : kind->flags & STEP_BY_FOURS ? 4 : 1;
}

// Whether it runs its callee in a frame of that one's own.
static inline bool step_has_frame(const StepKind *kind) {
    return step_calls(kind) && step_is_block(kind) && kind->op != IR_MAP;
}

static inline bool shape_is_led(const Shape *shape) {
    return shape->step_count > 0 && shape->steps->kind.flags & STEP_LEADS;
}

static inline bool dense_may_skip(const StepKind *kind) {
    return kind->flags & STEP_MAY_SKIP;
}

// What skipping needs in a tile: the sums of one band of rows, and masks of the operands.
enum { SKIP_BAND_ROWS = 128, SKIP_MASK_COLUMNS = 32 };

static inline size_t dense_spare_slots(const StepKind *kind) {
    return dense_may_skip(kind) ? MIN(kind->result_count, SKIP_BAND_ROWS) +
                                      kind->operand_count / SKIP_MASK_COLUMNS + 2
                                : 0;
}

static inline uint32_t step_offset_count(const StepKind *kind) {
    if (step_is_long(kind) || kind->op == IR_MAP)
        return kind->constant_count;
    if (kind->op == IR_CURVE)
        return kind->form == IR_CURVE_SEARCH ? 2 : kind->form == IR_CURVE_TABLE;
    return kind->op == IR_DENSE ? 3 : step_calls(kind);
}

static inline const Shape *schedule_shape(const Schedule *schedule, uint32_t index) {
    return schedule->shapes->pdata[index];
}

// A frugal schedule tables all but the shortest shapes, which keeps stack frames small.
const Schedule *schedule_program(Arena *arena, const IrProgram *program, const Plan *plan,
                                 bool frugal, bool vectors);
void schedule_print(const Schedule *schedule, const char *name, GString *out);

// Its stages. lower_program fills in the shapes' steps and functions, and gives the entry's index
// among the functions of its shape. Their constants and callees go in `scratch`.
uint32_t lower_program(Arena *arena, Arena *scratch, Schedule *schedule, const IrProgram *program,
                       const Plan *plan);
void choose_unrolled_steps(const Schedule *schedule);
// About the instructions of a long step, for one of its operands if it is a sum.
size_t long_code_weight(const StepKind *kind);
size_t step_weight(const Schedule *schedule, const StepKind *kind);
void shape_weigh(const Schedule *schedule, Shape *shape);
void shape_assign_slots(Arena *arena, const Schedule *schedule, Shape *shape);
// Numbers the places that are not FIXED, and counts them.
uint32_t number_places(int32_t *places, size_t count);
// A runner is closed once all its shapes are classified, and then their wiring is written.
Runner *runner_new(Arena *arena, const Shape *first);
void shape_classify(Arena *arena, const Schedule *schedule, Shape *shape);
void runner_close(Runner *runner);
void shape_write_wiring(Pool *pool, Shape *shape);
