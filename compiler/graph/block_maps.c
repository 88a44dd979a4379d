// Two block-diagonal maps compose group by group, a group ending wherever both have a boundary.
// A group that lies within one run of each map is worked out once and counted.
#include "graph/block_maps.h"

#include "graph/limits.h"

enum { ENTRIES_PER_MAP = 8 };

static const Affine UNIT = {
    .rows = 1,
    .columns = 1,
    .row_start = (const size_t[]){0, 1},
    .column = (const uint32_t[]){0},
    .weight = (const fmpq[]){{1, 1}},
    .bias = (const fmpq[]){{0, 1}},
};

bool block_store_spend(BlockStore *store, double entries) {
    store->entries += entries;
    if (store->entries <= (double)store->max_entries)
        return true;
    if (store->error && !*store->error)
        g_set_error(store->error, NNC_ERROR, ERROR_LIMIT,
                    "writing out the layers takes more than the limit of %zu rows and weights",
                    store->max_entries);
    return false;
}

static bool check_bits(BlockStore *store, double bits) {
    if (bits <= GRAPH_MAX_NUMBER_BITS)
        return true;
    if (store->error && !*store->error)
        g_set_error(store->error, NNC_ERROR, ERROR_LIMIT,
                    "a weight of the layers is longer than the limit of %d bits",
                    GRAPH_MAX_NUMBER_BITS);
    return false;
}

bool block_store_halve(BlockStore *store, fmpq *result, const fmpq *value, double halvings) {
    if (fmpq_is_zero(value))
        halvings = 0;
    if (!check_bits(store, halvings))
        return false;
    fmpq_div_2exp(result, value, (flint_bitcnt_t)halvings);
    return true;
}

static double entries_of(const Affine *map) {
    return (double)(affine_nonzeros(map) + map->rows);
}

// Pays for the length of a new map's numbers, which its shape does not tell beforehand.
static const Affine *admit(BlockStore *store, const Affine *map) {
    double words = 0;
    flint_bitcnt_t longest = 0;
    for (size_t k = 0; k < affine_nonzeros(map) + map->rows; k++) {
        const fmpq *entry = k < map->rows ? map->bias + k : map->weight + (k - map->rows);
        flint_bitcnt_t bits = fmpq_height_bits(entry);
        longest = MAX(longest, bits);
        words += (double)(bits >> 8);
    }
    return check_bits(store, (double)longest) && block_store_spend(store, words + ENTRIES_PER_MAP)
               ? map
               : NULL;
}

static void append_block(GArray *list, Block block) {
    Block *last = list->len ? &g_array_index(list, Block, list->len - 1) : NULL;
    if (last && affine_equal(last->map, block.map))
        last->count += block.count;
    else
        g_array_append_val(list, block);
}

static const Blocks *keep(BlockStore *store, const Block *blocks, size_t count) {
    if (!block_store_spend(store, (double)count))
        return NULL;
    Blocks *kept = ARENA_NEW(store->arena, Blocks, 1);
    *kept = (Blocks){count, arena_copy(store->arena, blocks, count, sizeof(Block))};
    return kept;
}

static GArray *block_list_new(void) {
    return g_array_new(FALSE, FALSE, sizeof(Block));
}

static const Blocks *keep_list(BlockStore *store, const GArray *list) {
    return keep(store, (const Block *)list->data, list->len);
}

const Blocks *blocks_of(BlockStore *store, const Affine *map, uint64_t count) {
    return map ? keep(store, &(Block){map, count}, 1) : NULL;
}

const Blocks *blocks_identity(BlockStore *store, size_t dimension) {
    return blocks_of(store, &UNIT, dimension);
}

static bool is_identity(const Blocks *part) {
    return part->count == 1 && part->blocks[0].map == &UNIT;
}

const Affine *blocks_flatten(BlockStore *store, const Blocks *part) {
    if (!part)
        return NULL;
    if (part->count == 1 && part->blocks[0].count == 1 && !is_identity(part))
        return part->blocks[0].map;
    double entries = 0, columns = 0;
    for (const Block *block = part->blocks; block < part->blocks + part->count; block++) {
        entries += entries_of(block->map) * (double)block->count;
        columns += (double)block->map->columns * (double)block->count;
    }
    if (!block_store_spend(store, columns > UINT32_MAX ? columns : entries))
        return NULL;
    AffineBuilder *builder = affine_builder_new((size_t)columns);
    size_t first_column = 0;
    for (const Block *block = part->blocks; block < part->blocks + part->count; block++)
        for (uint64_t copy = 0; copy < block->count; copy++) {
            for (size_t row = 0; row < block->map->rows; row++) {
                affine_builder_add_row(builder, block->map, row, first_column, NULL);
                affine_builder_end_row(builder, block->map->bias + row);
            }
            first_column += block->map->columns;
        }
    return admit(store, affine_builder_finish(builder, store->arena));
}

const Blocks *blocks_parallel(BlockStore *store, const Blocks *const *parts, size_t count) {
    g_autoptr(GArray) list = block_list_new();
    for (size_t i = 0; i < count; i++) {
        if (!parts[i] || !block_store_spend(store, (double)parts[i]->count))
            return NULL;
        for (size_t k = 0; k < parts[i]->count; k++)
            append_block(list, parts[i]->blocks[k]);
    }
    return keep_list(store, list);
}

const Blocks *blocks_copies(BlockStore *store, const Blocks *part, uint64_t count) {
    if (part && part->count == 1)
        return blocks_of(store, part->blocks[0].map, part->blocks[0].count * count);
    return blocks_of(store, blocks_flatten(store, part), count);
}

// A place along one side of the seam between two maps.
typedef struct {
    const Block *block, *end;
    uint64_t taken; // copies of *block
    bool outer;
    GArray *group;
    size_t group_width;
} Cursor;

static size_t cursor_width(const Cursor *cursor) {
    return cursor->outer ? cursor->block->map->columns : cursor->block->map->rows;
}

static uint64_t cursor_left(const Cursor *cursor) {
    return cursor->block->count - cursor->taken;
}

static void cursor_skip(Cursor *cursor, uint64_t copies) {
    cursor->taken += copies;
    if (cursor->taken == cursor->block->count) {
        cursor->block++;
        cursor->taken = 0;
    }
}

// Takes the fewest blocks of the present run that bring the group up to `width`.
static void cursor_take(Cursor *cursor, size_t width) {
    size_t each = cursor_width(cursor);
    uint64_t copies = MIN((width - cursor->group_width + each - 1) / each, cursor_left(cursor));
    append_block(cursor->group, (Block){cursor->block->map, copies});
    cursor->group_width += copies * each;
    cursor_skip(cursor, copies);
}

static bool gather_group(BlockStore *store, Cursor *outer, Cursor *inner) {
    g_array_set_size(outer->group, 0);
    g_array_set_size(inner->group, 0);
    outer->group_width = inner->group_width = 0;
    cursor_take(outer, 1);
    while (outer->group_width != inner->group_width) {
        if (!block_store_spend(store, 1))
            return false;
        if (outer->group_width < inner->group_width)
            cursor_take(outer, inner->group_width);
        else
            cursor_take(inner, outer->group_width);
    }
    return true;
}

// How many more times the group just gathered follows within the run it came from.
static uint64_t group_recurrences(const Cursor *cursor) {
    if (cursor->group->len != 1 || cursor->taken == 0)
        return 0;
    return cursor_left(cursor) / g_array_index(cursor->group, Block, 0).count;
}

static const Affine *compose_group(BlockStore *store, const Cursor *outer, const Cursor *inner) {
    const Blocks after = {outer->group->len, (const Block *)outer->group->data};
    const Blocks before = {inner->group->len, (const Block *)inner->group->data};
    if (is_identity(&after) || is_identity(&before))
        return blocks_flatten(store, is_identity(&after) ? &before : &after);
    const Affine *second = blocks_flatten(store, &after), *first = blocks_flatten(store, &before);
    if (!first || !second)
        return NULL;
    double products = (double)affine_compose_work(second, first);
    if (!block_store_spend(store, products + (double)second->rows))
        return NULL;
    return admit(store, affine_compose(store->arena, second, first));
}

const Blocks *blocks_compose(BlockStore *store, const Blocks *outer, const Blocks *inner) {
    if (!outer || !inner)
        return NULL;
    if (is_identity(outer) || is_identity(inner))
        return is_identity(outer) ? inner : outer;
    g_autoptr(GArray) list = block_list_new();
    g_autoptr(GArray) outer_group = block_list_new();
    g_autoptr(GArray) inner_group = block_list_new();
    Cursor after = {outer->blocks, outer->blocks + outer->count, 0, true, outer_group, 0};
    Cursor before = {inner->blocks, inner->blocks + inner->count, 0, false, inner_group, 0};
    while (after.block < after.end) {
        const Affine *map =
            gather_group(store, &after, &before) ? compose_group(store, &after, &before) : NULL;
        if (!map)
            return NULL;
        uint64_t more = MIN(group_recurrences(&after), group_recurrences(&before));
        if (more) {
            cursor_skip(&after, more * g_array_index(outer_group, Block, 0).count);
            cursor_skip(&before, more * g_array_index(inner_group, Block, 0).count);
        }
        append_block(list, (Block){map, more + 1});
    }
    return keep_list(store, list);
}

static const Blocks *rescale(BlockStore *store, const Blocks *part, const fmpq *weight_factor,
                             const fmpq *bias_factor) {
    g_autoptr(GArray) list = block_list_new();
    for (const Block *block = part->blocks; block < part->blocks + part->count; block++) {
        if (!block_store_spend(store, entries_of(block->map)))
            return NULL;
        const Affine *map = affine_scale(store->arena, block->map, weight_factor, bias_factor);
        if (!admit(store, map))
            return NULL;
        append_block(list, (Block){map, block->count});
    }
    return keep_list(store, list);
}

const Blocks *blocks_scale(BlockStore *store, const Blocks *part, const fmpq *factor) {
    return part ? rescale(store, part, factor, factor) : NULL;
}

static bool has_bias(const Blocks *part) {
    for (const Block *block = part->blocks; block < part->blocks + part->count; block++)
        for (size_t row = 0; row < block->map->rows; row++)
            if (!fmpq_is_zero(block->map->bias + row))
                return true;
    return false;
}

const Blocks *blocks_halve(BlockStore *store, const Blocks *part, uint64_t weight_halvings,
                           double bias_halvings) {
    if (!part || (weight_halvings == 0 && bias_halvings == 0))
        return part;
    g_auto(Rational) weight_factor = {{1, 1}};
    g_auto(Rational) bias_factor = {{has_bias(part), 1}};
    if (!block_store_halve(store, weight_factor, weight_factor, (double)weight_halvings) ||
        !block_store_halve(store, bias_factor, bias_factor, bias_halvings))
        return NULL;
    return rescale(store, part, weight_factor, bias_factor);
}

// The parts written out, and paid for once more, since they are about to be copied.
static const Affine **flatten_each(BlockStore *store, const Blocks *const *parts, size_t count) {
    const Affine **maps = ARENA_NEW(store->arena, const Affine *, count);
    for (size_t i = 0; i < count; i++) {
        maps[i] = blocks_flatten(store, parts[i]);
        if (!maps[i] || !block_store_spend(store, entries_of(maps[i])))
            return NULL;
    }
    return maps;
}

static const Blocks *finish(BlockStore *store, AffineBuilder *builder) {
    return blocks_of(store, admit(store, affine_builder_finish(builder, store->arena)), 1);
}

const Blocks *blocks_stack(BlockStore *store, const Blocks *const *parts, size_t count) {
    const Affine **maps = flatten_each(store, parts, count);
    if (!maps)
        return NULL;
    AffineBuilder *builder = affine_builder_new(maps[0]->columns);
    for (size_t i = 0; i < count; i++)
        for (size_t row = 0; row < maps[i]->rows; row++) {
            affine_builder_add_row(builder, maps[i], row, 0, NULL);
            affine_builder_end_row(builder, maps[i]->bias + row);
        }
    return finish(store, builder);
}

const Blocks *blocks_add(BlockStore *store, const Blocks *const *parts, size_t count,
                         bool shared_input) {
    const Affine **maps = flatten_each(store, parts, count);
    if (!maps)
        return NULL;
    size_t columns = maps[0]->columns;
    for (size_t i = 1; i < count && !shared_input; i++)
        columns += maps[i]->columns;
    if (columns > UINT32_MAX && !block_store_spend(store, (double)columns))
        return NULL;
    AffineBuilder *builder = affine_builder_new(columns);
    g_auto(Rational) bias = RATIONAL_ZERO;
    for (size_t row = 0; row < maps[0]->rows; row++) {
        size_t first_column = 0;
        fmpq_zero(bias);
        for (size_t i = 0; i < count; i++) {
            affine_builder_add_row(builder, maps[i], row, first_column, NULL);
            fmpq_add(bias, bias, maps[i]->bias + row);
            first_column += shared_input ? 0 : maps[i]->columns;
        }
        affine_builder_end_row(builder, bias);
    }
    return finish(store, builder);
}
