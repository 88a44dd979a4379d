// From IR functions to shapes, in wide arithmetic. Each instruction is in f64 or in fixed point, as
// the plan says, and a value is converted when an instruction of the other kind first needs it.
#include "codegen/schedule/long_operations.h"

// A call would cost a shorter function more than its own steps do.
enum { MOST_INLINED_INSTRUCTIONS = 16 };
// So many conversions make a run of steps that is worth its call, and take few slots.
enum { CONVERTED_AHEAD = 8 };

typedef struct {
    ShapeLowering *lowering;
    const WidePlan *plan;
    const LongFunction **functions, **turns; // by IR function; the latter give what they take
} WideProgram;

// The two forms of a value. Where the plan has it in fixed point, `real` is rounded from `fixed`,
// but for an input of the network that nothing has needed yet.
typedef struct {
    LongValue fixed, real;
} HeldValue;

// One IR function, on its way into a draft.
typedef struct {
    const WideProgram *program;
    Draft *draft;
    const IrFunction *function;
    const WideFormat *formats;
    HeldValue *values;
    const IrInstruction **definitions;
} WideBody;

static void hold(const WideBody *body, IrValue value, LongValue held) {
    body->values[value] = held.format.floating ? (HeldValue){.real = held} : (HeldValue){held, {0}};
}

static LongValue fixed_form(const WideBody *body, IrValue value) {
    HeldValue *held = body->values + value;
    if (held->fixed.limbs == 0) {
        WideFormat format = body->formats[value];
        format.floating = false;
        held->fixed = long_convert(body->draft, held->real, long_value(format));
        held->real.limbs = body->formats[value].floating;
    }
    return held->fixed;
}

static LongValue planned_form(const WideBody *body, IrValue value) {
    return body->formats[value].floating ? body->values[value].real : fixed_form(body, value);
}

static LongValue real_form(const WideBody *body, IrValue value) {
    LongValue planned = planned_form(body, value);
    HeldValue *held = body->values + value;
    if (held->real.limbs == 0)
        held->real = long_output(body->draft, planned, FLOAT_F64);
    return held->real;
}

static void lower_in_floats(const WideBody *body, const IrInstruction *instruction) {
    size_t count = instruction->operand_count;
    g_autofree uint32_t *numbers = g_new(uint32_t, count + instruction->result_count);
    for (size_t i = 0; i < count; i++) {
        IrValue value = instruction->operands[i];
        if (wide_takes_fraction(instruction) && !body->formats[value].floating) {
            LongValue fraction = long_fraction(body->draft, fixed_form(body, value));
            numbers[i] = long_output(body->draft, fraction, FLOAT_F64).first;
        } else {
            numbers[i] = real_form(body, value).first;
        }
    }
    lower_instruction(body->draft, instruction, numbers, numbers + count);
    for (size_t i = 0; i < instruction->result_count; i++)
        hold(body, instruction->result + i, long_float(numbers[count + i]));
}

static void lower_in_limbs(const WideBody *body, const IrInstruction *instruction) {
    size_t count = instruction->operand_count;
    g_autofree LongValue *v = g_new0(LongValue, count + instruction->result_count);
    LongInstruction site = {body->draft, instruction, body->formats + instruction->result, v,
                            v + count};
    ChordProduct product;
    if (long_find_product(body->definitions, body->formats, instruction, &product)) {
        v[0] = fixed_form(body, product.a);
        v[1] = fixed_form(body, product.b);
        long_lower_product(&site, &product);
    } else {
        for (size_t i = 0; i < count; i++)
            v[i] = fixed_form(body, instruction->operands[i]);
        long_lower_operation(&site);
    }
    for (size_t i = 0; i < instruction->result_count; i++)
        hold(body, instruction->result + i, site.y[i]);
}

static void lower_body(const WideProgram *program, Draft *draft, const IrFunction *function,
                       const LongValue *inputs, LongValue *outputs);

static LongValue *planned_inputs(const WideProgram *program, const IrFunction *function) {
    LongValue *inputs = g_new0(LongValue, function->input_count + function->output_count + 1);
    for (size_t i = 0; i < function->input_count; i++)
        inputs[i] = long_value(program->plan->formats[function->index][i]);
    return inputs;
}

// A `turn` of a loop converts its outputs to the formats of its inputs.
static const LongFunction *function_of(const WideProgram *program, const IrFunction *function,
                                       bool turn) {
    const LongFunction **known = (turn ? program->turns : program->functions) + function->index;
    if (*known)
        return *known;
    g_autofree LongValue *inputs = planned_inputs(program, function);
    LongValue *outputs = inputs + function->input_count;
    Draft draft = long_function_open(program->lowering, inputs, function->input_count);
    lower_body(program, &draft, function, inputs, outputs);
    for (size_t i = 0; turn && i < function->output_count; i++) {
        uint32_t first = long_convert(&draft, outputs[i], inputs[i]).first;
        outputs[i] = (LongValue){first, inputs[i].limbs, inputs[i].format};
    }
    *known =
        long_function_close(&draft, inputs, function->input_count, outputs, function->output_count);
    return *known;
}

static bool is_short(const IrFunction *function) {
    bool is_short = function->instruction_count <= MOST_INLINED_INSTRUCTIONS;
    for (size_t i = 0; is_short && i < function->instruction_count; i++)
        is_short =
            !ir_callee(function->instructions + i) && function->instructions[i].op != IR_DENSE;
    return is_short;
}

// `values` has the operands, and is left with the results. An inlined callee takes an operand as it
// is, unless that is of the other kind or far longer.
static void run_callee(const WideBody *body, const IrInstruction *call, LongValue *values) {
    const WideProgram *program = body->program;
    const IrFunction *callee = call->call.callee;
    if (call->call.iterations > 1)
        long_call(body->draft, function_of(program, callee, true), call->call.iterations - 1,
                  values, values);
    if (!is_short(callee)) {
        long_call(body->draft, function_of(program, callee, false), 1, values, values);
        return;
    }
    g_autofree LongValue *inputs = planned_inputs(program, callee);
    for (size_t i = 0; i < callee->input_count; i++) {
        bool fits = values[i].format.floating == inputs[i].format.floating &&
                    values[i].limbs <= inputs[i].limbs + 1;
        inputs[i] = fits ? values[i] : long_convert(body->draft, values[i], inputs[i]);
    }
    lower_body(program, body->draft, callee, inputs, values);
}

static bool only_passes_floats(const WideProgram *program, const IrFunction *function) {
    const WideFormat *formats = program->plan->formats[function->index];
    bool floating = true;
    for (size_t i = 0; i < function->input_count; i++)
        floating &= formats[i].floating;
    for (size_t i = 0; i < function->output_count; i++)
        floating &= formats[function->outputs[i]].floating;
    return floating;
}

// The operands and results of a map are in blocks, one for each input and output of its callee.
static void lower_call(const WideBody *body, const IrInstruction *call) {
    const IrFunction *callee = call->call.callee;
    if (only_passes_floats(body->program, callee)) {
        body->program->lowering->callees[callee->index] =
            function_of(body->program, callee, false)->callee;
        lower_in_floats(body, call);
        return;
    }
    size_t count = call->op == IR_MAP ? ir_map_length(call) : 1;
    g_autofree LongValue *values = planned_inputs(body->program, callee);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < callee->input_count; j++)
            values[j] = planned_form(body, call->operands[j * count + i]);
        run_callee(body, call, values);
        for (size_t j = 0; j < callee->output_count; j++)
            hold(body, call->result + j * count + i, values[j]);
    }
}

// The values that an instruction's steps read. `pair` is room for those of a product.
static const IrValue *values_read(const WideBody *body, const IrInstruction *instruction,
                                  IrValue *pair, size_t *count) {
    ChordProduct product;
    *count = instruction->operand_count;
    if (!long_find_product(body->definitions, body->formats, instruction, &product))
        return instruction->operands;
    pair[0] = product.a;
    pair[1] = product.b;
    *count = 2;
    return pair;
}

// The instructions that are needed, last first. The chords of a product mostly are not.
static GPtrArray *find_needed(const WideBody *body) {
    const IrFunction *function = body->function;
    g_autofree bool *used = g_new0(bool, function->value_count + 1);
    GPtrArray *needed = g_ptr_array_new();
    for (size_t i = 0; i < function->output_count; i++)
        used[function->outputs[i]] = true;
    for (size_t i = function->instruction_count, count; i-- > 0;) {
        const IrInstruction *instruction = function->instructions + i;
        if (!memchr(used + instruction->result, true, instruction->result_count))
            continue;
        g_ptr_array_add(needed, (void *)instruction);
        IrValue pair[2];
        const IrValue *read = values_read(body, instruction, pair, &count);
        for (size_t j = 0; j < count; j++)
            used[read[j]] = true;
    }
    return needed;
}

// If needed instruction `next` reads an f64 in fixed point, converts that, and more of what the
// following ones read.
static void convert_ahead(const WideBody *body, const GPtrArray *needed, size_t next) {
    size_t converted = 0;
    for (size_t i = 0, count; i <= MIN(next, converted) && converted < CONVERTED_AHEAD; i++) {
        const IrInstruction *instruction = needed->pdata[next - i];
        if (ir_callee(instruction) || body->formats[instruction->result].floating)
            return;
        IrValue pair[2];
        const IrValue *read = values_read(body, instruction, pair, &count);
        for (size_t j = 0; j < count; j++) {
            const HeldValue *held = body->values + read[j];
            if (held->real.limbs > 0 && held->fixed.limbs == 0) {
                fixed_form(body, read[j]);
                converted++;
            }
        }
    }
}

static void lower_body(const WideProgram *program, Draft *draft, const IrFunction *function,
                       const LongValue *inputs, LongValue *outputs) {
    g_autofree HeldValue *values = g_new0(HeldValue, function->value_count + 1);
    g_autofree const IrInstruction **definitions =
        g_new0(const IrInstruction *, function->value_count + 1);
    WideBody body = {program, draft,      function, program->plan->formats[function->index],
                     values,  definitions};
    const IrInstruction *first = function->instructions;
    for (size_t i = 0; i < function->input_count; i++)
        hold(&body, i, inputs[i]);
    for (size_t i = 0; i < function->instruction_count; i++)
        definitions[first[i].result] = first + i;

    g_autoptr(GPtrArray) needed = find_needed(&body);
    for (size_t done = 0; done < needed->len; done++) {
        size_t next = needed->len - 1 - done;
        const IrInstruction *instruction = needed->pdata[next];
        convert_ahead(&body, needed, next);
        if (ir_callee(instruction))
            lower_call(&body, instruction);
        else if (body.formats[instruction->result].floating)
            lower_in_floats(&body, instruction);
        else
            lower_in_limbs(&body, instruction);
    }
    for (size_t i = 0; i < function->output_count; i++)
        outputs[i] = planned_form(&body, function->outputs[i]);
}

Callee lower_wide_entry(ShapeLowering *lowering, const IrProgram *program, const Plan *plan) {
    Arena *arena = lowering->arena;
    const IrFunction *entry = ir_entry(program);
    WideProgram wide = {lowering, plan->wide,
                        ARENA_NEW(arena, const LongFunction *, program->function_count),
                        ARENA_NEW(arena, const LongFunction *, program->function_count)};
    lowering->longs = long_lowering_new(arena);
    g_autofree LongValue *inputs = planned_inputs(&wide, entry);
    LongValue *outputs = inputs + entry->input_count;
    for (size_t i = 0; i < entry->input_count; i++)
        inputs[i] = long_float(0);
    Draft draft = long_function_open(lowering, inputs, entry->input_count);
    lower_body(&wide, &draft, entry, inputs, outputs);
    for (size_t i = 0; i < entry->output_count; i++)
        outputs[i] = long_output(&draft, outputs[i], plan->io);
    return long_function_close(&draft, inputs, entry->input_count, outputs, entry->output_count)
        ->callee;
}
