// The IR as text, for `--dump` and for tests.
#include "ir/ir.h"
#include "numeric/exact.h"

void ir_print_number(GString *out, const char *before, const fmpq *value) {
    char text[64];
    if (fmpq_height_bits(value) <= 32) {
        fmpq_get_str(text, 10, value);
    } else {
        MPFR_DECL_INIT(rounded, 64);
        fmpq_get_mpfr(rounded, value, MPFR_RNDN);
        mpfr_snprintf(text, sizeof text, "~%.6Rg", rounded);
    }
    g_string_append_printf(out, "%s%s", before, text);
}

static void print_values(GString *out, const IrValue *values, size_t count) {
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && values[last + 1] == values[last] + 1)
            last++;
        g_string_append_printf(out, last > first ? " v%u..v%u" : " v%u", values[first],
                               values[last]);
    }
}

void ir_print(const IrProgram *program, GString *out) {
    for (size_t f = 0; f < program->function_count; f++) {
        const IrFunction *function = program->functions[f];
        g_string_append_printf(out, "f%u, of %u inputs:\n", function->index, function->input_count);
        for (size_t i = 0; i < function->instruction_count; i++) {
            const IrInstruction *instruction = function->instructions + i;
            g_string_append_printf(out, "  v%u", instruction->result);
            if (instruction->result_count > 1)
                g_string_append_printf(out, "..v%u",
                                       instruction->result + instruction->result_count - 1);
            g_string_append_printf(out, " = %s", ir_op_name(instruction->op));
            print_values(out, instruction->operands, instruction->operand_count);
            if (ir_operation(instruction->op)->print)
                ir_operation(instruction->op)->print(out, instruction);
            g_string_append_c(out, '\n');
        }
        g_string_append(out, "  return");
        print_values(out, function->outputs, function->output_count);
        g_string_append_c(out, '\n');
    }
}
