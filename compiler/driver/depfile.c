// The two tools share escapes for four characters only: a space, '#', ':' and '$'. A name that
// needs any other is refused. CMake has the same escapes, and none of make's syntax.
#include "driver/depfile.h"

#include <string.h>

#define PLAIN "-A-Za-z0-9\\x80-\\xff_./+,@!~(){}\\] #:$'&"

static const char MISREAD_BY_CMAKE[] = "[^" PLAIN "%=]|[ :]$";
static const char MISREAD[] =
    "[^" PLAIN "]"                            // syntax to make, or a word's end to Ninja
    "|[ :&)]$"                                // a separator, or an archive's member
    "|\\$[({]"                                // a call, under .SECONDEXPANSION
    "|^(\\./+)*(~|\\.[A-Z_]+$|(un)?define$)"; // a home folder, or one of make's own words

static bool append_name(GString *rules, const char *path, bool for_cmake, GError **error) {
    g_autoptr(GRegex) misread = g_regex_new(for_cmake ? MISREAD_BY_CMAKE : MISREAD,
                                            G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(misread, path, 0, &match)) {
        g_autofree char *part = g_match_info_fetch(match, 0);
        g_autofree char *shown_part = g_strescape(part, "\"\\");
        g_autofree char *shown_path = g_strescape(path, "\"\\");
        return FAIL(error, ERROR_INPUT,
                    "a depfile cannot name '%s': make or Ninja would misread the '%s'; rename it",
                    shown_path, shown_part);
    }
    for (; *path; path++) {
        if (strchr(" #:$", *path))
            g_string_append_c(rules, *path == '$' ? '$' : '\\');
        g_string_append_c(rules, *path);
    }
    return true;
}

// Each input also gets an empty rule, so that make goes on when one is no longer there.
GBytes *depfile_rules(const char *output, const GPtrArray *inputs, bool for_cmake, GError **error) {
    g_autoptr(GString) rules = g_string_new(NULL);
    g_autoptr(GString) empty_rules = g_string_new(NULL);
    if (!append_name(rules, output, for_cmake, error))
        return NULL;
    g_string_append_c(rules, ':');
    for (guint i = 0; i < inputs->len; i++) {
        size_t start = g_string_append_c(rules, ' ')->len;
        if (!append_name(rules, inputs->pdata[i], for_cmake, error))
            return NULL;
        g_string_append_printf(empty_rules, "%s:\n", rules->str + start);
    }
    g_string_append_printf(rules, "\n%s", empty_rules->str);
    return g_string_free_to_bytes(g_steal_pointer(&rules));
}
