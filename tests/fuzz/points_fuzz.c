// CSV and .npy. The first byte chooses the number of columns and how the values are read.
#include "fuzz.h"

#include "formats/points/points.h"
#include "support/arena.h"

enum { MOST_COLUMNS = 4, ROWS = 3 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2)
        return -1;
    size_t columns = 1 + data[0] % MOST_COLUMNS, count = 0;
    int mode = data[0] / MOST_COLUMNS % 3;
    g_autoptr(GError) error = NULL;
    g_autoptr(PointReader) reader =
        point_reader_new(fmemopen((void *)(data + 1), size - 1, "rb"), "points", columns, &error);
    g_autoptr(Arena) arena = arena_new();
    fmpq *exact = arena_rationals(arena, ROWS * columns);
    double *rows = ARENA_NEW(arena, double, ROWS *columns);
    for (bool more = reader != NULL; more;) {
        more = mode == 2 ? point_reader_read_exact(reader, exact, ROWS, &count, &error)
                         : point_reader_read(reader, mode ? FLOAT_F32 : FLOAT_F64, rows, ROWS,
                                             &count, &error);
        g_assert_true(more == (error == NULL) && count <= ROWS);
        more &= count > 0;
    }
    return 0;
}
