// Sums that read exactly the same nodes go together. A filter with zeros reads a few less, so such
// a set then joins the window that it resembles most, if that one is close enough.
#include "optimize/windows.h"

enum { CLOSE_PARTS = 16, MOST_CANDIDATES = 128 };

typedef struct {
    Arena *arena;
    GPtrArray *windows;
    GHashTable *readers; // by a node's id: the windows that have it
} WindowFinder;

static guint support_hash(gconstpointer key) {
    const Form *sum = key;
    guint hash = 0;
    for (uint32_t i = 0; i < sum->count; i++)
        hash = hash_combine(hash, sum->indices[i]);
    return hash;
}

static gboolean same_support(gconstpointer a, gconstpointer b) {
    return linear_form_same_indices(*(const Form *)a, *(const Form *)b);
}

static int by_age(const void *left, const void *right) {
    uint32_t a = (*(FlowNode *const *)left)->id, b = (*(FlowNode *const *)right)->id;
    return (a > b) - (a < b);
}

static size_t common_columns(const SumWindow *window, Form sum) {
    size_t common = 0;
    for (uint32_t i = 0, k = 0; i < sum.count && k < window->columns->len;) {
        uint32_t own = sum.indices[i], other = g_array_index(window->columns, uint32_t, k);
        common += own == other;
        i += own <= other;
        k += other <= own;
    }
    return common;
}

static bool is_nearly_all(size_t part, size_t whole) {
    return (whole - part) * CLOSE_PARTS <= whole;
}

// A position at the border reads a part of its neighbour's nodes, but has as many rows.
static SumWindow *closest_window(const WindowFinder *finder, Form sum, size_t rows) {
    const GPtrArray *readers =
        g_hash_table_lookup(finder->readers, GUINT_TO_POINTER(sum.indices[sum.count / 2]));
    SumWindow *closest = NULL;
    size_t least = SIZE_MAX;
    for (guint i = 0; readers && i < MIN(readers->len, MOST_CANDIDATES); i++) {
        SumWindow *window = readers->pdata[readers->len - 1 - i];
        size_t common = common_columns(window, sum), width = window->columns->len;
        size_t distance = width + sum.count - 2 * common;
        bool covers =
            is_nearly_all(common, width) || (2 * common >= width && window->rows->len > 2 * rows);
        if (covers && is_nearly_all(common, sum.count) && distance < least) {
            closest = window;
            least = distance;
        }
    }
    return closest;
}

static void add_columns(WindowFinder *finder, SumWindow *window, Form sum) {
    GArray *columns = window->columns;
    for (uint32_t i = 0, k = 0; i < sum.count; i++) {
        while (k < columns->len && g_array_index(columns, uint32_t, k) < sum.indices[i])
            k++;
        if (k < columns->len && g_array_index(columns, uint32_t, k) == sum.indices[i])
            continue;
        g_array_insert_vals(columns, k, sum.indices + i, 1);
        void *id = GUINT_TO_POINTER(sum.indices[i]);
        GPtrArray *readers = g_hash_table_lookup(finder->readers, id);
        if (!readers) {
            readers = arena_pointer_array(finder->arena);
            g_hash_table_insert(finder->readers, id, readers);
        }
        g_ptr_array_add(readers, window);
    }
}

static void place_rows(WindowFinder *finder, GPtrArray *rows) {
    Form sum = *((const FlowNode *)rows->pdata[0])->operands;
    SumWindow *window = closest_window(finder, sum, rows->len);
    if (!window) {
        window = ARENA_NEW(finder->arena, SumWindow, 1);
        *window = (SumWindow){arena_pointer_array(finder->arena),
                              arena_array(finder->arena, sizeof(uint32_t))};
        g_ptr_array_add(finder->windows, window);
    }
    g_ptr_array_extend(window->rows, rows, NULL, NULL);
    add_columns(finder, window, sum);
}

GPtrArray *windows_of_sums(Arena *arena, const GPtrArray *sums) {
    g_autoptr(GPtrArray) ordered = g_ptr_array_new(), sets = g_ptr_array_new();
    g_ptr_array_extend(ordered, (GPtrArray *)sums, NULL, NULL);
    g_ptr_array_sort(ordered, by_age);
    g_autoptr(GHashTable) by_support = g_hash_table_new(support_hash, same_support);
    for (guint i = 0; i < ordered->len; i++) {
        FlowNode *sum = ordered->pdata[i];
        GPtrArray *set = g_hash_table_lookup(by_support, sum->operands);
        if (!set) {
            set = arena_pointer_array(arena);
            g_hash_table_insert(by_support, (void *)sum->operands, set);
            g_ptr_array_add(sets, set);
        }
        g_ptr_array_add(set, sum);
    }
    WindowFinder finder = {arena, arena_pointer_array(arena), arena_hash_table(arena, NULL, NULL)};
    for (guint i = 0; i < sets->len; i++)
        place_rows(&finder, sets->pdata[i]);
    for (guint i = 0; i < finder.windows->len; i++)
        g_ptr_array_sort(((SumWindow *)finder.windows->pdata[i])->rows, by_age);
    return finder.windows;
}

// The search goes on from the last match, since columns mostly come in the host's order.
bool window_fits(const Affine *columns, const Affine *host, uint32_t *places) {
    if (columns->columns != host->columns || columns->rows > host->rows)
        return false;
    g_autofree bool *taken = g_new0(bool, host->rows);
    for (size_t i = 0, place = 0; i < columns->rows; i++) {
        size_t tries = 0;
        while (taken[place] ||
               !linear_form_equal(affine_row(columns, i), affine_row(host, place))) {
            if (++tries == host->rows)
                return false;
            place = (place + 1) % host->rows;
        }
        taken[place] = true;
        places[i] = place;
    }
    return true;
}
