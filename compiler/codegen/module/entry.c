#include "codegen/module/entry.h"

#include <string.h>

#include "codegen/limits.h"
#include "codegen/module/dispatch.h"
#include "codegen/module/variant.h"
#include "numeric/floats.h"

const char *const symbol_suffixes[SYMBOL_COUNT] = {"", "_batch", "_batch_with", "_info"};

typedef struct {
    LlvmEmitter e; // for the baseline CPU, with the network's symbol as its scope
    size_t variant_count;
    Code points[MOST_VARIANTS], batches[MOST_VARIANTS];
    size_t point_bytes, batch_bytes;
    StackPolicy policy;
} Entries;

static void add_variant(Entries *entries, VariantCode code) {
    entries->points[entries->variant_count] = code.point;
    entries->batches[entries->variant_count++] = code.batch;
    entries->point_bytes = MAX(entries->point_bytes, code.point_bytes);
    entries->batch_bytes = MAX(entries->batch_bytes, code.batch_bytes);
}

static Code row_constant(const LlvmEmitter *e, const RowFormat *format, const double *numbers) {
    size_t bytes = float_bytes(format->type);
    g_autofree void *row = g_malloc_n(format->inputs, bytes);
    for (size_t i = 0; i < format->inputs; i++)
        float_store(format->type, row, i, numbers[i]);
    return bytes_constant(e, "stand_ins", row, format->inputs * bytes, bytes);
}

static bool add_variants(Arena *arena, Entries *entries, const CodegenTarget *target,
                         const CodegenNetwork *network, PassLog *log, GError **error) {
    const IrFunction *function = ir_entry(network->program);
    RowFormat format = {network->io, function->input_count, function->output_count,
                        .limit = network->plan->input_limit, .one_by_one = network->point_by_point};
    LlvmEmitter e = entries->e;
    if (network->tries_large_rows && !network->plan->wide)
        format.overflow = overflow_flag_of(target->architecture);
    if (network->stand_ins)
        format.stand_ins = row_constant(&e, &format, network->stand_ins);
    e.type = plan_float_type(network->plan);
    e.schedule = schedule_program(arena, network->program, network->plan, entries->policy.frugal,
                                  target->variants->vector_bytes > 0);
    GString *dump = pass_end(log, PASS_SCHEDULE);
    if (dump)
        schedule_print(e.schedule, network->name, dump);
    const GString *tables = e.schedule->pool->bytes;
    if (tables->len > LIMIT_TABLE_BYTES)
        return FAIL(error, ERROR_LIMIT, "the tables of '%s' take %zu bytes, past the limit of %d",
                    network->name, tables->len, LIMIT_TABLE_BYTES);
    e.pool = bytes_constant(&e, "tables", tables->str, tables->len, CACHE_LINE_BYTES);
    size_t count = target_variants_for(target, network->plan);
    for (e.variant = target->variants; e.variant < target->variants + count; e.variant++) {
        e.scope = g_strdelimit(arena_printf(arena, "%s.%s.", entries->e.scope, e.variant->name),
                               "-", '_');
        add_variant(entries, emit_variant(&e, &format));
    }
    return true;
}

static void dispatch(const LlvmEmitter *e, const Code *functions, size_t count, Code *arguments) {
    Code level = count > 1 ? emit_x86_level(e) : NULL;
    LLVMBasicBlockRef afters[MOST_VARIANTS];
    for (size_t i = count - 1; i > 0; i--) {
        LLVMBasicBlockRef otherwise = if_begin(e, size_compare(e, LLVMIntUGE, level, i));
        llvm_call(e, functions[i], arguments);
        afters[i] = if_else(e, otherwise);
    }
    llvm_call(e, functions[0], arguments);
    for (size_t i = 1; i < count; i++)
        if_end(e, afters[i]);
}

static Code aligned(const LlvmEmitter *e, Code memory) {
    Code address = LLVMBuildPtrToInt(e->builder, memory, size_type(e), "");
    Code gap = LLVMBuildAnd(e->builder, LLVMBuildNeg(e->builder, address, ""),
                            size_constant(e, CACHE_LINE_BYTES - 1), "");
    return byte_address(e, memory, gap);
}

// Bound when the program loads: a lazy binding would save every register on the caller's stack.
static Code libc_function(const LlvmEmitter *e, const char *name, const char *signature) {
    Code function = LLVMGetNamedFunction(e->module, name);
    if (!function) {
        function = LLVMAddFunction(e->module, name, function_type(e, signature));
        function_attribute(function, "nonlazybind", "0");
    }
    return function;
}

static Code status(const LlvmEmitter *e, unsigned code) {
    return LLVMConstInt(LLVMInt32TypeInContext(e->context), code, false);
}

static void open_entry(LlvmEmitter *e, const Entries *entries, int entry, const char *signature) {
    function_open(e, &entries->e, signature, "%s", symbol_suffixes[entry]);
    LLVMSetLinkage(e->function, LLVMExternalLinkage);
}

EntryScratch entry_open_scratch(const LlvmEmitter *e, size_t bytes, size_t most_on_stack) {
    if (bytes <= most_on_stack) {
        Code work = LLVMBuildAlloca(e->builder,
                                    LLVMArrayType2(LLVMInt8TypeInContext(e->context), bytes), "");
        LLVMSetAlignment(work, variant_alignment(e->variant));
        return (EntryScratch){work, NULL};
    }
    Code memory = llvm_call(e, libc_function(e, "malloc", "pz"),
                            (Code[]){size_constant(e, bytes + CACHE_LINE_BYTES)});
    return_if(e, LLVMBuildIsNull(e->builder, memory, ""), status(e, 1));
    return (EntryScratch){aligned(e, memory), memory};
}

void entry_close(LlvmEmitter *e, EntryScratch scratch, Code result) {
    if (scratch.allocated)
        llvm_call(e, libc_function(e, "free", "vp"), &scratch.allocated);
    function_close(e, result ? result : status(e, 0));
}

// An entry point that finds its own scratch memory.
static Code emit_with_scratch(const Entries *entries, int entry) {
    LlvmEmitter inner, *e = &inner;
    bool batch = entry == ENTRY_BATCH;
    open_entry(e, entries, entry, batch ? "izpp" : "ipp");
    size_t bytes = batch ? entries->batch_bytes : entries->point_bytes;
    Code arguments[4];
    LLVMGetParams(e->function, arguments);
    if (batch && bytes > entries->policy.stack_scratch)
        return_if(e, size_compare(e, LLVMIntEQ, arguments[0], 0), status(e, 0));
    EntryScratch scratch = entry_open_scratch(e, bytes, entries->policy.stack_scratch);
    arguments[LLVMCountParams(e->function)] = scratch.work;
    dispatch(e, batch ? entries->batches : entries->points, entries->variant_count, arguments);
    entry_close(e, scratch, NULL);
    return e->function;
}

static Code emit_batch_with(const Entries *entries) {
    LlvmEmitter inner, *e = &inner;
    open_entry(e, entries, ENTRY_BATCH_WITH, "vzppp");
    dispatch(e, entries->batches, entries->variant_count,
             (Code[]){llvm_parameter(e, 0), llvm_parameter(e, 1), llvm_parameter(e, 2),
                      aligned(e, llvm_parameter(e, 3))});
    function_close(e, NULL);
    return e->function;
}

static enum nn_standing public_standing(const CodegenNetwork *network) {
    static const enum nn_standing standings[] = {[STANDING_CLAIMED] = NN_CLAIMED,
                                                 [STANDING_LEMMA] = NN_LEMMA,
                                                 [STANDING_PROVED] = NN_PROVED};
    return network->approximation_bound < 0 ? NN_NO_CLAIM : standings[network->standing];
}

// The loader may bind an exported name to another library's function; a local one it cannot.
static Code local_alias(const LlvmEmitter *e, Code function) {
    g_autofree char *name = g_strconcat(LLVMGetValueName2(function, &(size_t){0}), ".local", NULL);
    Code alias = LLVMAddAlias2(e->module, LLVMGlobalGetValueType(function), 0, function, name);
    LLVMSetLinkage(alias, LLVMInternalLinkage);
    return alias;
}

// The fields of struct nn_info, in order.
static Code emit_info(const LlvmEmitter *e, const CodegenNetwork *network, const NetworkCode *code,
                      Code jacobian) {
    const IrFunction *function = ir_entry(network->program);
    const LlvmEmitter wide = with_type(e, FLOAT_F64);
    size_t domain_bytes = function->input_count * sizeof(double);
    Code name = bytes_constant(e, "name", network->name, strlen(network->name) + 1, 1);
    Code low = bytes_constant(e, "low", network->domain_low, domain_bytes, sizeof(double));
    Code high = bytes_constant(e, "high", network->domain_high, domain_bytes, sizeof(double));
    const char *arithmetic = plan_arithmetic_name(e->arena, network->plan);
    Code fields[] = {status(e, NN_ABI_VERSION),
                     status(e, network->io == FLOAT_F32 ? NN_F32 : NN_F64),
                     name,
                     size_constant(e, function->input_count),
                     size_constant(e, function->output_count),
                     size_constant(e, code->work_bytes),
                     low,
                     high,
                     llvm_number(&wide, network->plan->rounding_bound),
                     llvm_number(&wide, network->approximation_bound),
                     local_alias(e, code->entries[ENTRY_POINT]),
                     local_alias(e, code->entries[ENTRY_BATCH]),
                     local_alias(e, code->entries[ENTRY_BATCH_WITH]),
                     status(e, public_standing(network)),
                     jacobian ? jacobian : LLVMConstNull(LLVMTypeOf(name)),
                     bytes_constant(e, "arithmetic", arithmetic, strlen(arithmetic) + 1, 1)};
    Code contents = LLVMConstStructInContext(e->context, fields, G_N_ELEMENTS(fields), false);
    g_autofree char *symbol = g_strconcat(e->scope, symbol_suffixes[ENTRY_INFO], NULL);
    Code info = LLVMAddGlobal(e->module, LLVMTypeOf(contents), symbol);
    LLVMSetInitializer(info, contents);
    LLVMSetGlobalConstant(info, true);
    return info;
}

bool emit_network(Arena *arena, LLVMModuleRef module, const CodegenTarget *target,
                  const CodegenNetwork *network, const char *symbol, StackPolicy policy,
                  PassLog *log, NetworkCode *code, GError **error) {
    Entries entries = {.e = {.arena = arena,
                             .context = LLVMGetModuleContext(module),
                             .module = module,
                             .scope = symbol,
                             .variant = target->variants,
                             .symbol = symbol,
                             .baseline = target->variants,
                             .type = network->io,
                             .lanes = 1},
                       .policy = policy};
    if (!add_variants(arena, &entries, target, network, log, error))
        return false;
    if (entries.batch_bytes > LIMIT_WORK_BYTES)
        return FAIL(error, ERROR_LIMIT,
                    "'%s' needs %zu bytes of scratch memory, past the limit of %d", network->name,
                    entries.batch_bytes, LIMIT_WORK_BYTES);
    code->work_bytes = entries.batch_bytes + CACHE_LINE_BYTES;
    code->entries[ENTRY_POINT] = emit_with_scratch(&entries, ENTRY_POINT);
    code->entries[ENTRY_BATCH] = emit_with_scratch(&entries, ENTRY_BATCH);
    code->entries[ENTRY_BATCH_WITH] = emit_batch_with(&entries);
    NetworkCode joint = {0};
    if (network->jacobian) {
        if (!emit_network(arena, module, target, network->jacobian,
                          arena_printf(arena, "%s.joint", symbol), policy, log, &joint, error))
            return false;
        emit_jacobian_entries(&entries.e, network, &joint, policy, code);
    }
    code->info = emit_info(&entries.e, network, code, joint.info);
    return true;
}
