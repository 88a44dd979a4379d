// Tables, slots, sequences, and the steps that only move numbers.
#include "codegen/wide/writer.h"

#include "numeric/exact.h"

static void free_string(void *string) {
    g_string_free(string, true);
}

static GString *arena_string(Arena *arena) {
    GString *string = g_string_new(NULL);
    arena_defer(arena, free_string, string);
    return string;
}

static GHashTable *table_by_bytes(Arena *arena) {
    GHashTable *table =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    arena_defer(arena, (GDestroyNotify)g_hash_table_unref, table);
    return table;
}

// The place that these bytes were given before, or else `place`.
static size_t intern(GHashTable *table, const void *bytes, size_t size, size_t place) {
    g_autoptr(GBytes) key = g_bytes_new(bytes, size);
    size_t known = GPOINTER_TO_SIZE(g_hash_table_lookup(table, key));
    if (known)
        return known - 1;
    g_hash_table_insert(table, g_steal_pointer(&key), GSIZE_TO_POINTER(place + 1));
    return place;
}

WideWriter *writer_new(Arena *arena) {
    WideWriter writer = {.arena = arena,
                         .tables = {.routines = arena_array(arena, sizeof(WideRoutine)),
                                    .steps = arena_string(arena),
                                    .data = arena_string(arena)},
                         .routines = table_by_bytes(arena),
                         .data = table_by_bytes(arena),
                         .free_slots = arena_hash_table(arena, NULL, NULL),
                         .temporaries = arena_array(arena, sizeof(WideSlot)),
                         .softmaxes = arena_hash_table(arena, NULL, NULL)};
    return arena_copy(arena, &writer, 1, sizeof writer);
}

void writer_put(GString *table, uint32_t field) {
    uint32_t bytes = GUINT32_TO_LE(field);
    g_string_append_len(table, (const char *)&bytes, sizeof bytes);
}

void writer_put_number(GString *table, const fmpz_t number, uint32_t words) {
    g_auto(Integer) residue = INTEGER_ZERO;
    fmpz_fdiv_r_2exp(residue, number, 64 * (ulong)words);
    g_autofree ulong *limbs = g_new(ulong, words);
    fmpz_get_ui_array(limbs, words, residue);
    for (uint32_t i = 0; i < words; i++) {
        writer_put(table, (uint32_t)limbs[i]);
        writer_put(table, (uint32_t)(limbs[i] >> 32));
    }
}

void writer_begin_step(WideWriter *writer, WideRoutine routine) {
    GArray *routines = writer->tables.routines;
    size_t index = intern(writer->routines, &routine, sizeof routine, routines->len);
    if (index == routines->len)
        g_array_append_val(routines, routine);
    writer_put(writer->open, index);
}

uint32_t writer_share_data(WideWriter *writer, const GString *bytes) {
    GString *data = writer->tables.data;
    size_t offset = intern(writer->data, bytes->str, bytes->len, data->len);
    if (offset == data->len)
        g_string_append_len(data, bytes->str, (gssize)bytes->len);
    return offset;
}

static uint32_t reserve(WideWriter *writer, uint32_t words) {
    writer->tables.work_bytes += 8 * (size_t)words;
    return writer->tables.work_bytes - 8 * (size_t)words;
}

GString *writer_open(WideWriter *writer) {
    GString *outer = writer->open;
    writer->open = g_string_new(NULL);
    return outer;
}

static void move_to_table(WideWriter *writer, GString *outer) {
    g_string_append_len(writer->tables.steps, writer->open->str, (gssize)writer->open->len);
    g_string_free(writer->open, true);
    writer->open = outer;
}

WideSequence writer_close(WideWriter *writer, GString *outer) {
    WideSequence sequence = {writer->tables.steps->len, reserve(writer, WIDE_FRAME_WORDS)};
    writer_begin_step(writer, (WideRoutine){.kind = WIDE_RETURN});
    writer_put(writer->open, sequence.start);
    writer_put(writer->open, sequence.frame);
    move_to_table(writer, outer);
    return sequence;
}

void writer_finish(WideWriter *writer, WideSequence sequence) {
    GString *outer = writer_open(writer);
    writer->tables.start = writer->tables.steps->len;
    write_runs(writer, sequence, 1);
    writer_begin_step(writer, (WideRoutine){.kind = WIDE_STOP});
    move_to_table(writer, outer);
}

WideSlot writer_fresh_slot(WideWriter *writer, WideFormat format) {
    return (WideSlot){reserve(writer, wide_words(format)), wide_words(format), format};
}

WideSlot writer_slot(WideWriter *writer, WideFormat format) {
    GArray *offsets = g_hash_table_lookup(writer->free_slots, GUINT_TO_POINTER(wide_words(format)));
    if (!offsets || offsets->len == 0)
        return writer_fresh_slot(writer, format);
    uint32_t offset = g_array_index(offsets, uint32_t, offsets->len - 1);
    g_array_set_size(offsets, offsets->len - 1);
    return (WideSlot){offset, wide_words(format), format};
}

void writer_release(WideWriter *writer, WideSlot slot) {
    GArray *offsets = g_hash_table_lookup(writer->free_slots, GUINT_TO_POINTER(slot.words));
    if (!offsets) {
        offsets = arena_array(writer->arena, sizeof(uint32_t));
        g_hash_table_insert(writer->free_slots, GUINT_TO_POINTER(slot.words), offsets);
    }
    g_array_append_val(offsets, slot.offset);
}

WideSlot writer_temporary(WideWriter *writer, WideFormat format) {
    WideSlot slot = writer_slot(writer, format);
    g_array_append_val(writer->temporaries, slot);
    return slot;
}

void writer_release_temporaries(WideWriter *writer, size_t kept) {
    for (size_t i = kept; i < writer->temporaries->len; i++)
        writer_release(writer, g_array_index(writer->temporaries, WideSlot, i));
    g_array_set_size(writer->temporaries, kept);
}

WideSlot writer_widened(WideWriter *writer, WideSlot slot, uint32_t words) {
    if (slot.words >= words)
        return slot;
    int32_t scale = slot.format.scale;
    WideSlot copy = writer_temporary(writer, (WideFormat){scale, 64 * (int32_t)words - 1 - scale});
    write_convert(writer, copy, slot);
    copy.format = slot.format;
    return copy;
}

void write_runs(WideWriter *writer, WideSequence sequence, uint64_t count) {
    writer_begin_step(writer, (WideRoutine){.kind = WIDE_CALL});
    writer_put(writer->open, sequence.start);
    writer_put(writer->open, sequence.frame);
    writer_put(writer->open, (uint32_t)count);
    writer_put(writer->open, (uint32_t)(count >> 32));
}

void write_transfer(WideWriter *writer, WideKind kind, WideSlot slot, uint32_t index) {
    writer_begin_step(
        writer,
        (WideRoutine){.kind = kind, .operand_words = slot.words, .result_words = slot.words});
    writer_put(writer->open, slot.offset);
    writer_put(writer->open, index);
    writer_put(writer->open, (uint32_t)slot.format.scale);
}

void write_convert(WideWriter *writer, WideSlot result, WideSlot operand) {
    if (result.format.scale != operand.format.scale) {
        write_sum(writer, result, &operand, EXACT_ONE, 1, EXACT_ZERO, false);
        return;
    }
    writer_begin_step(writer, (WideRoutine){.kind = WIDE_COPY,
                                            .operand_words = operand.words,
                                            .result_words = result.words});
    writer_put(writer->open, result.offset);
    writer_put(writer->open, operand.offset);
}
