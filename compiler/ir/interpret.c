#include "ir/interpret.h"

#include "numeric/rational.h"

enum { SMOOTH_WORK = 200 };

// Rational arithmetic is well short of linear in the length, because of its divisors.
static uint64_t work_of(const IrInstruction *instruction, const fmpq *x) {
    uint64_t words = 1, terms = instruction->operand_count + 4;
    for (size_t i = 0; i < instruction->operand_count; i++)
        words =
            MAX(words, (uint64_t)(fmpz_size(fmpq_numref(&x[i])) + fmpz_size(fmpq_denref(&x[i]))));
    if (instruction->op == IR_DENSE)
        terms = affine_nonzeros(instruction->dense.map) + instruction->result_count;
    return terms * words * (1 + words / 64) +
           ir_operation(instruction->op)->smooth * SMOOTH_WORK * instruction->result_count;
}

static bool run_function(IrRun *run, const IrFunction *function, fmpq *y, const fmpq *x);

static bool run_map(IrRun *run, const IrInstruction *map, fmpq *y, const fmpq *x) {
    const IrFunction *callee = map->call.callee;
    size_t length = ir_map_length(map);
    g_autofree fmpq *inputs = g_new(fmpq, callee->input_count + callee->output_count);
    fmpq *outputs = inputs + callee->input_count;
    bool within = true;
    for (size_t i = 0; within && i < length; i++) {
        ir_map_load(inputs, x, sizeof *x, callee->input_count, length, i);
        ir_map_load(outputs, y, sizeof *y, callee->output_count, length, i);
        within = run_function(run, callee, outputs, inputs);
        ir_map_store(y, outputs, sizeof *y, callee->output_count, length, i);
    }
    return within;
}

static bool reads_undefined(const IrInstruction *instruction, const fmpq *x) {
    for (uint32_t i = 0; instruction->op != IR_SELECT && i < instruction->operand_count; i++)
        if (ir_is_undefined(x + i))
            return true;
    return false;
}

static bool run_instruction(void *data, const IrInstruction *instruction, void *operands,
                            void *results) {
    IrRun *run = data;
    fmpq *x = operands, *y = results;
    const IrOperation *operation = ir_operation(instruction->op);
    bool within = true;
    if (instruction->op == IR_CALL) {
        for (uint64_t i = 0; within && i < instruction->call.iterations; i++)
            within = run_function(run, instruction->call.callee, y, i ? y : x);
    } else if (instruction->op == IR_MAP) {
        within = run_map(run, instruction, y, x);
    } else if (reads_undefined(instruction, x)) {
        for (uint32_t i = 0; i < instruction->result_count; i++)
            ir_set_undefined(y + i);
    } else {
        run->work += work_of(instruction, x);
        if (run->work > run->most_work)
            return false;
        operation->value(instruction, y, x);
        if (operation->piece)
            run->piece = hash_combine(run->piece, operation->piece(instruction, y, x));
    }
    return within;
}

static bool run_function(IrRun *run, const IrFunction *function, fmpq *y, const fmpq *x) {
    fmpq *values = _fmpq_vec_init(function->value_count);
    for (size_t i = 0; i < function->input_count; i++)
        fmpq_set(&values[i], &x[i]);
    run->work += 4 + function->input_count;
    bool within = run->work <= run->most_work &&
                  ir_walk(function, values, sizeof *values, run_instruction, run);
    for (size_t i = 0; i < function->output_count; i++)
        fmpq_set(&y[i], &values[function->outputs[i]]);
    _fmpq_vec_clear(values, function->value_count);
    return within;
}

bool ir_interpret(const IrProgram *program, IrRun *run, fmpq *y, const fmpq *x) {
    IrRun unlimited = {.most_work = UINT64_MAX};
    run = run ? run : &unlimited;
    run->piece = 0;
    run->undefined = false;
    bool within = run_function(run, ir_entry(program), y, x);
    for (size_t i = 0; i < ir_entry(program)->output_count; i++) {
        if (ir_is_undefined(y + i)) {
            run->undefined = within;
            fmpq_zero(y + i);
        }
    }
    return within && !run->undefined;
}

bool ir_is_smooth(const IrProgram *program) {
    for (size_t i = 0; i < program->function_count; i++)
        for (size_t k = 0; k < program->functions[i]->instruction_count; k++)
            if (ir_operation(program->functions[i]->instructions[k].op)->smooth)
                return true;
    return ir_entry(program)->rounded;
}
