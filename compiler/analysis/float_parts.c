// An instruction may be in f64 if that rounds no worse than its scale does. Those that may, and
// that pass values to each other, make a part. A part goes to f64 if that saves more than the
// conversions at its edge cost.
#include "analysis/float_parts.h"

#include "analysis/sensitivity.h"

// In terms of a fixed-point sum.
enum { TO_FLOAT_COST = 8, FROM_FLOAT_COST = 4, STEP_COST = 2, CURVE_COST = 24, SMOOTH_COST = 200 };

typedef struct {
    IrValue leader; // of its part, or a step on the way there
    int64_t saving; // of a leader
    bool allowed;
    bool read_in_floats, read_in_limbs;
} PartValue;

typedef struct {
    const IrFunction *function;
    WideFormat *const *all;
    WideFormat *formats;
    PartValue *values;
} Parts;

static Real size_of(WideFormat format) {
    return ldexpl(1, format.top);
}

// Whether that many roundings of numbers of that size are within a step of fixed point.
static bool rounds_within(WideFormat format, Real size, size_t roundings) {
    return ldexpl(size * (Real)roundings, format.scale - DBL_MANT_DIG) <= WIDE_STEP_ERROR;
}

static bool dense_is_allowed(const IrInstruction *dense, const WideFormat *formats) {
    const Affine *map = dense->dense.map;
    for (size_t row = 0; row < map->rows; row++) {
        WideFormat format = formats[dense->result + row];
        Real mass = size_of(format);
        for (size_t i = map->row_start[row]; i < map->row_start[row + 1]; i++)
            mass += fabsl(real_from_rational(map->weight + i)) *
                    size_of(formats[dense->operands[map->column[i]]]);
        if (!rounds_within(format, mass, map->row_start[row + 1] - map->row_start[row] + 2))
            return false;
    }
    return true;
}

static bool is_allowed(const IrInstruction *instruction, const WideFormat *formats) {
    enum { KERNEL_ROUNDINGS = 16 };
    if (instruction->op == IR_DENSE)
        return dense_is_allowed(instruction, formats);
    bool kernel = instruction->op == IR_CURVE || ir_operation(instruction->op)->smooth;
    size_t roundings = instruction->operand_count + (kernel ? KERNEL_ROUNDINGS : 2);
    Real mass = ir_operation(instruction->op)->smooth;
    for (uint32_t i = 0; i < instruction->operand_count; i++)
        mass += sensitivity_slope(instruction, formats, i) *
                (wide_takes_fraction(instruction) ? 1 : size_of(formats[instruction->operands[i]]));
    const WideFormat *results = formats + instruction->result;
    for (size_t i = 0; i < instruction->result_count; i++)
        if (!rounds_within(results[i], mass + size_of(results[i]), roundings))
            return false;
    return true;
}

static int64_t fixed_point_cost(const IrInstruction *instruction) {
    if (instruction->op == IR_DENSE)
        return (int64_t)(affine_nonzeros(instruction->dense.map) +
                         (size_t)STEP_COST * instruction->result_count);
    if (ir_operation(instruction->op)->smooth)
        return (int64_t)SMOOTH_COST * instruction->result_count;
    if (instruction->op == IR_LINEAR)
        return STEP_COST + instruction->operand_count;
    return instruction->op == IR_CURVE ? CURVE_COST : 3 * STEP_COST;
}

static PartValue *part_of(const Parts *parts, IrValue value) {
    PartValue *values = parts->values;
    while (values[value].leader != value)
        value = values[value].leader = values[values[value].leader].leader;
    return values + value;
}

static void join(const Parts *parts, IrValue a, IrValue b) {
    PartValue *kept = part_of(parts, a), *other = part_of(parts, b);
    if (kept == other)
        return;
    other->leader = kept->leader;
    kept->saving += other->saving;
}

// A callee's outputs keep their formats, and its inputs read the operands.
static void note_call(const Parts *parts, const IrInstruction *call) {
    const IrFunction *callee = call->call.callee;
    const WideFormat *formats = parts->all[callee->index];
    size_t length = call->op == IR_MAP ? ir_map_length(call) : 1;
    for (size_t i = 0; i < call->result_count; i++)
        parts->formats[call->result + i].floating = formats[callee->outputs[i / length]].floating;
    for (size_t i = 0; i < call->operand_count; i++) {
        PartValue *operand = parts->values + call->operands[i];
        *(formats[i / length].floating ? &operand->read_in_floats : &operand->read_in_limbs) = true;
    }
}

static void note_reads(const Parts *parts, const IrInstruction *instruction, bool floating) {
    for (size_t i = 0; i < instruction->operand_count; i++) {
        PartValue *operand = parts->values + instruction->operands[i];
        *(floating ? &operand->read_in_floats : &operand->read_in_limbs) = true;
    }
}

// Each fixed-point operand is converted once, at the cost of the first part that reads it.
static void add_to_part(const Parts *parts, const IrInstruction *instruction) {
    IrValue result = instruction->result;
    parts->values[result].saving = fixed_point_cost(instruction);
    for (size_t i = 0; i < instruction->result_count; i++) {
        parts->values[result + i].allowed = true;
        join(parts, result, result + i);
    }
    for (size_t i = 0; i < instruction->operand_count; i++) {
        IrValue value = instruction->operands[i];
        PartValue *operand = parts->values + value;
        if (operand->allowed)
            join(parts, result, value);
        else if (!operand->read_in_floats && !parts->formats[value].floating &&
                 value >= parts->function->input_count)
            part_of(parts, result)->saving -= TO_FLOAT_COST;
        operand->read_in_floats = true;
    }
}

static void find_parts(const Parts *parts, bool by_choice) {
    const IrFunction *function = parts->function;
    for (size_t i = 0; i < function->instruction_count; i++) {
        const IrInstruction *instruction = function->instructions + i;
        if (ir_callee(instruction))
            note_call(parts, instruction);
        else if (ir_operation(instruction->op)->floating)
            parts->formats[instruction->result].floating = true;
        else if (by_choice && is_allowed(instruction, parts->formats))
            add_to_part(parts, instruction);
        else
            note_reads(parts, instruction, false);
    }
    for (IrValue value = 0; value < function->value_count; value++)
        if (parts->values[value].allowed && parts->values[value].read_in_limbs)
            part_of(parts, value)->saving -= FROM_FLOAT_COST;
}

// The network's inputs are in f64 already. Another function's would have to be rounded.
static void choose_inputs(const Parts *parts, bool entry) {
    const IrFunction *function = parts->function;
    for (size_t i = 0; i < function->input_count; i++)
        parts->values[i] = (PartValue){0};
    for (size_t i = 0; i < function->instruction_count; i++) {
        const IrInstruction *instruction = function->instructions + i;
        if (ir_callee(instruction))
            note_call(parts, instruction);
        else
            note_reads(parts, instruction, parts->formats[instruction->result].floating);
    }
    for (size_t i = 0; i < function->input_count; i++) {
        WideFormat *format = parts->formats + i;
        const PartValue *input = parts->values + i;
        format->floating =
            input->read_in_floats &&
            (entry || (!input->read_in_limbs && rounds_within(*format, size_of(*format), 1)));
    }
}

void float_parts_choose(const IrProgram *program, WideFormat *const *formats, bool by_choice) {
    for (size_t f = 0; f < program->function_count; f++) {
        const IrFunction *function = program->functions[f];
        g_autofree PartValue *values = g_new0(PartValue, function->value_count + 1);
        Parts parts = {function, formats, formats[f], values};
        for (IrValue value = 0; value < function->value_count; value++) {
            values[value].leader = value;
            formats[f][value].floating = false;
        }
        find_parts(&parts, by_choice);
        for (IrValue value = 0; value < function->value_count; value++)
            if (values[value].allowed)
                formats[f][value].floating = part_of(&parts, value)->saving > 0;
        choose_inputs(&parts, function == ir_entry(program));
    }
}
