// Decimals, and points as CSV and .npy.
#include "support/testing.h"

#include <float.h>
#include <math.h>

#include "formats/points/points.h"
#include "numeric/decimal.h"

// The values as text, rows split by ';'; or else the error's message.
static char *read_bytes(const void *bytes, size_t length, size_t columns) {
    g_autoptr(GError) error = NULL;
    g_autoptr(PointReader) reader =
        point_reader_new(fmemopen((void *)bytes, length, "rb"), "points", columns, &error);
    g_autoptr(GString) text = g_string_new("");
    double row[8];
    size_t count = 0;
    while (reader && point_reader_read(reader, FLOAT_F64, row, 1, &count, &error) && count)
        for (size_t i = 0; i < columns; i++)
            g_string_append_printf(text, "%g%c", row[i], i + 1 < columns ? ' ' : ';');
    return g_strdup(error ? error->message : text->str);
}

static void assert_reads(const char *file, size_t columns, const char *expected) {
    g_autofree char *text = read_bytes(file, strlen(file), columns);
    if (!g_str_has_prefix(text, expected) ||
        (!strchr(expected, ':') && strcmp(text, expected) != 0))
        fail_msg("'%s' gave '%s', not '%s'", file, text, expected);
}

static void csv_is_read_as_people_save_it(void **state) {
    (void)state;
    static const char *const files[] = {
        "1.5,-2\n3,4e1\n",
        "\uFEFF1.5,-2\r\n3,4E+01",
        "1.5,\u22122\r3,40\r",
        "Run 5\n\nx,y\n1.5, -2\n\n# note\n\"3\",\"40\",\n",
        "sep=;\nx;y\n1,5;-2\n3;40\n",
        "x\ty\n1,5\t-2\n3\t40\n",
        "1.5 \t-2\n3 40\n",
        "1.5 -2\n3\t40\n",
        "Title,,\n,,\n,x,y\n,1.5,-2\n,3,40\n",
        "Title,\n,\n1.5,-2\n3,40\n",
        "  1.5   -2\n  3  40 \n",
        ",x,y\n0,1.5,-2\n1,3,40\n",
        ",0,1\n0,1.5,-2\n1,3,40\n",
        "\"1,5\",-2\n3,40\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        assert_reads(files[i], 2, "1.5 -2;3 40;");
    assert_reads("x\nNaN\n-Inf\n", 1, "nan;-inf;");
    assert_reads("x,y\n", 2, "");
}

static void doubtful_csv_is_refused_with_its_position(void **state) {
    (void)state;
    assert_reads("1,2\n3,abc\n", 2, "points:2:3: error: 'abc' is not a number");
    assert_reads("1,abc\n3,4\n", 2, "points:1:3: error: 'abc' is not a number");
    assert_reads("1.5x\n2\n", 1, "points:1:1: error: '1.5x' is not a number");
    assert_reads("#DIV/0!,2\n3,4\n", 2, "points:1:1: error: '#DIV/0!' is not a number");
    assert_reads("1,2\r\n\r\n3\r\n", 2, "points:3:1: error: this row has 1 value, but");
    assert_reads("1,5\n", 1, "points:1:1: error: this row has 2 values");
    assert_reads("1,234\t2\n", 2, "points:1:1: error: the comma in '1,234' may mark");
    assert_reads("1,5;1.234\n", 2, "points:1:5: error: '1.234' has '.' where");
    assert_reads("1,0x10\n", 2, "points:1:3: error: '0x10' is not a number");
}

static void every_row_is_a_point(void **state) {
    (void)state;
    assert_reads("x,y\n1,2\n,\n3,4\n,\n", 2, "1 2;nan nan;3 4;nan nan;");
    assert_reads("x,y\n,\n,\n,4\n3,\n", 2, "nan nan;nan nan;nan 4;3 nan;");
    assert_reads(",\n,2\n", 2, "nan nan;nan 2;");
    assert_reads("x,y\n,\n", 2, "nan nan;");
    assert_reads("x\ty\n\t\n1\t\n\t\n\t2\n", 2, "nan nan;1 nan;nan nan;nan 2;");
    assert_reads("x\n\"\"\n1\n\"\"\n#N/A\n", 1, "nan;1;nan;nan;");
    assert_reads(",x,y\na,,\nb,NA,2\n", 2, "nan nan;nan 2;");
    assert_reads("1 2\t3\n4\t5 6\n", 3, "1 2 3;4 5 6;");
    assert_reads("0,1\n", 2, "0 1;");
    assert_reads("x\n\n1\n\n\n2\n\n", 1, "nan;1;nan;nan;2;");
    assert_reads("\n1\r\n\r\n2", 1, "nan;1;nan;2;");
    assert_reads("# note\n\n1\n2\n", 1, "1;2;");
}

static void no_row_is_dropped_or_shifted(void **state) {
    (void)state;
    assert_reads("a,b,c\n1,2,\n,3,4\n", 2, "points:2:1: error: the header names 3 columns");
    assert_reads("1,2,\n,3,4\n", 2,
                 "points:2:4: error: this row has a value outside columns 1 to 2");
    assert_reads(",x,y\n0,5,6\n", 3, "points:2:1: error: the header gives this column no name");
    assert_reads("x,y,z\nlow,high,1\n1,2,3\n", 3, "points:2:1: error: 'low' is not");
    assert_reads("x\nlow\n2\n", 1, "points: line 2 has no number");
    assert_reads("Trial 3\nx,y\nlow,\n1,2\n", 2, "points: line 3 has no number");
    assert_reads("x;y\nfailed\n1;2\n", 2, "points: line 2 has no number");
    assert_reads("0,1\n5,6\n", 2, "points: line 1 may be a point, or the header");
    assert_reads(",0,1\n0,5,6\n", 3, "points: line 1 may be a point, or the header");
    static const char *const damaged[] = {"<0.01",   "(1.5)",  "$0.50",    "\u20131",
                                          "\u00A02", "~1e-3",  "USD 0.50", "$ 3",
                                          "-",       "\uFF15", "missing"};
    for (size_t i = 0; i < G_N_ELEMENTS(damaged); i++) {
        g_autofree char *file = g_strdup_printf("x\n%s\n2\n", damaged[i]);
        assert_reads(file, 1, "points:2:1: error: ");
    }
}

static void assert_npy(const char *fields, const char *data, size_t length, size_t columns,
                       const char *expected) {
    g_autoptr(GString) file = g_string_new_len("\x93NUMPY\1\0\x76\0", 10);
    g_string_append_printf(file, "%-117s\n", fields);
    g_string_append_len(file, data, length);
    g_autofree char *text = read_bytes(file->str, file->len, columns);
    assert_non_null(strstr(text, expected));
}

static void npy_may_have_any_type_and_order(void **state) {
    (void)state;
    assert_npy("{'descr': '>i2', 'fortran_order': False, 'shape': (2, 2), }",
               "\0\1\xFF\xFE\1\0\0\4", 8, 2, "1 -2;256 4;");
    assert_npy("{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3), }", "\1\2\3\4\5\xFF", 6, 3,
               "1 3 5;2 4 255;");
    assert_npy("{'descr': '|i1', 'fortran_order': True, 'shape': (1, 2, 3), }", "\1\2\3\4\5\6", 6,
               6, "1 3 5 2 4 6;");
    assert_npy("{'descr': '<f2', 'fortran_order': False, 'shape': (2,), }", "\0\x3E\0\xC0", 4, 2,
               "1.5 -2;");
    assert_npy("{'descr': '>f4', 'fortran_order': False, 'shape': (1,), }", "\x3F\xC0\0\0", 4, 1,
               "1.5;");
    assert_npy("{'descr': '<f8', 'fortran_order': False, 'shape': (1000000000000, 2), }", "", 0, 2,
               "ends before the 1000000000000 points");
    assert_npy("{'descr': '<f8', 'fortran_order': False, 'shape': (4, 3), }", "", 0, 2,
               "needs (points, 2)");
    assert_npy("{'descr': '|u1', 'fortran_order': False, 'shape': (1L, 2L), }", "\1\2", 2, 2,
               "1 2;");
    assert_npy("{'descr': '<c16', 'fortran_order': False, 'shape': (1,), }", "", 0, 1, "astype");
}

static void written_points_read_back_the_same(void **state) {
    (void)state;
    enum { COUNT = 3000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    double values[COUNT], back[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        values[i] =
            ldexp(g_rand_double_range(random, -1, 1), g_rand_int_range(random, -1070, 1020));
    for (PointFormat format = POINTS_CSV; format <= POINTS_NPY; format++) {
        FILE *stream = tmpfile();
        g_autoptr(PointWriter) writer = point_writer_new(stream, format, FLOAT_F64, 3);
        assert_true(point_writer_write(writer, values, COUNT / 3, NULL));
        assert_true(point_writer_finish(writer, NULL));
        assert_int_equal(fseek(stream, 0, SEEK_SET), 0);
        g_autoptr(PointReader) reader = point_reader_new(stream, "points", 3, NULL);
        size_t count = 0;
        assert_true(point_reader_read(reader, FLOAT_F64, back, COUNT / 3, &count, NULL));
        assert_int_equal(count, COUNT / 3);
        assert_memory_equal(values, back, sizeof values);
    }
}

static void assert_digits(const char *rational, int digits, mpfr_rnd_t direction,
                          const char *expected) {
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) text = g_string_new("");
    decimal_append_rational(text, testing_rational(arena, rational), digits, direction);
    assert_string_equal(text->str, expected);
}

static void decimals_are_rounded_once(void **state) {
    (void)state;
    assert_digits("2/3", 5, MPFR_RNDN, "0.66667");
    assert_digits("-2/3", 5, MPFR_RNDU, "-0.66666");
    assert_digits("1/10", 3, MPFR_RNDU, "0.1");
    assert_digits("99999/100", 3, MPFR_RNDN, "1e+03");
    assert_digits("99999/100", 3, MPFR_RNDD, "999");
    assert_digits("1200", 40, MPFR_RNDN, "1200");
    assert_digits("-1/8000", 40, MPFR_RNDN, "-0.000125");
    assert_digits("1/80000", 40, MPFR_RNDN, "1.25e-05");

    // Just above the middle of two floats; by way of a double it would be the middle itself.
    const char *text = "1.00000005960464477539062500000001";
    double value = 0;
    assert_true(decimal_parse(&value, text, strlen(text), FLOAT_F32));
    assert_true(value == 1 + ldexp(1, -23));
    g_auto(Rational) exact = RATIONAL_ZERO;
    assert_true(decimal_parse_exact(exact, "-.25e+2", 7) && fmpq_equal_si(exact, -25));
    assert_false(decimal_parse_exact(exact, "1e999999999", 11));
}

static double read_by_libc(const char *text, FloatType type) {
    return type == FLOAT_F32 ? strtof(text, NULL) : strtod(text, NULL);
}

static void assert_read_as_by_libc(const char *text, FloatType type) {
    double ours = 0, theirs = read_by_libc(text, type);
    assert_true(decimal_parse(&ours, text, strlen(text), type));
    if (ours != theirs || signbit(ours) != signbit(theirs))
        fail_msg("%s was read as %a, not %a", text, ours, theirs);
}

// Short mantissas make ties, and the neighbours of powers of two and of ten are edges.
static void decimals_agree_with_libc(void **state) {
    (void)state;
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    for (int turn = 0; turn < 200000; turn++) {
        FloatType type = turn % 2 ? FLOAT_F32 : FLOAT_F64;
        double mantissa = floor(ldexp(g_rand_double(rand), g_rand_int_range(rand, 1, 55)));
        double value = turn % 10 < 2 ? pow(10, g_rand_int_range(rand, -25, 20))
                                     : ldexp(mantissa, g_rand_int_range(rand, -100, 12));
        for (int steps = g_rand_int_range(rand, -4, 3); steps > 0; steps--)
            value = type == FLOAT_F32 ? nextafterf((float)value, 0) : nextafter(value, 0);
        value = (type == FLOAT_F32 ? (float)value : value) * (turn % 3 ? 1 : -1);
        char ours[DECIMAL_BYTES], theirs[400];
        int precision = type == FLOAT_F32 ? FLT_DIG : DBL_DIG;
        do
            snprintf(theirs, sizeof theirs, "%.*g", precision++, value);
        while (read_by_libc(theirs, type) != value);
        assert_int_equal(decimal_format(ours, value, type), strlen(theirs));
        assert_string_equal(ours, theirs);
        assert_read_as_by_libc(ours, type);
        long double next = type == FLOAT_F32 ? nextafterf((float)value, 9) : nextafter(value, 9);
        snprintf(theirs, sizeof theirs, turn % 4 < 2 ? "%.*Le" : "%.*Lf",
                 g_rand_int_range(rand, 0, 22), (value + next) / 2);
        assert_read_as_by_libc(theirs, type);
    }
    static const char *const broken[] = {"", "-", ".", "1e", "1e+", "e1", "1.2.3", "--1", "1 "};
    for (size_t i = 0; i < G_N_ELEMENTS(broken); i++)
        assert_false(decimal_parse(&(double){0}, broken[i], strlen(broken[i]), FLOAT_F64));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(csv_is_read_as_people_save_it),
        cmocka_unit_test(doubtful_csv_is_refused_with_its_position),
        cmocka_unit_test(every_row_is_a_point),
        cmocka_unit_test(no_row_is_dropped_or_shifted),
        cmocka_unit_test(npy_may_have_any_type_and_order),
        cmocka_unit_test(written_points_read_back_the_same),
        cmocka_unit_test(decimals_are_rounded_once),
        cmocka_unit_test(decimals_agree_with_libc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
