// From the text of the compile options to their values.
#include "driver/options.h"

static bool parse_io(const char *text, PrepareOptions *options, GError **error) {
    options->io_given = true;
    options->io = g_str_equal(text, "f32") ? FLOAT_F32 : FLOAT_F64;
    return options->io == FLOAT_F32 || g_str_equal(text, "f64") ||
           FAIL(error, ERROR_INPUT, "the I/O type must be f64 or f32, not '%s'", text);
}

static bool parse_tolerance(const char *text, double *tolerance, GError **error) {
    char *end;
    *tolerance = g_ascii_strtod(text, &end);
    return (*end == '\0' && *tolerance > 0) ||
           FAIL(error, ERROR_INPUT,
                "the tolerance must be a positive number, such as 1e-6, not '%s'", text);
}

bool options_parse(const char *io, const char *precision, const char *tolerance,
                   PrepareOptions *options, GError **error) {
    *options = (PrepareOptions){0};
    return (!io || parse_io(io, options, error)) &&
           (!precision || precision_parse(precision, &options->precision, error)) &&
           (!tolerance || parse_tolerance(tolerance, &options->tolerance, error));
}
