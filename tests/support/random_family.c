// A grammar in a table: "$X" in a form stands for any form of the rule X. To cover a new proof rule
// or construct, add a form.
#include "support/random_family.h"

const char random_family_import[] =
    "net stack(n: nat): 1 -> 1 = if n == 0 then relu(1) else relu(1) @ stack(n - 1)\n"
    "net other_stack(n: nat) = stack(n)\n"
    "let count(n: nat) = if n == 0 then 0 else 1 + count(n - 1)\n"
    "let other_count(n: nat) = count(n)\n";

const char random_family_prelude[] = "import \"imported.nn\"\n"
                                     "net stack(n: nat): 1 -> 1 = if n == 0 then relu(1) else "
                                     "relu(1) @ stack(n - 1) @ stack(n - 1)\n"
                                     "let count(n: nat) = if n == 0 then 0 else 2 + count(n - 1)\n"
                                     "let positive(n: int) requires n >= 1 = n\n"
                                     "let neurons = 0\n";

const char random_family_parameters[] =
    "n: nat, k: int, c: real, b: bool, f: 1 -> 1, fs: list, xs: list, g: fn, u, v";
const char random_family_arguments[] = "n, k, c, b, f, fs, xs, g, u, v";

#define FORMS(...)                                                                                 \
    (const char *const[]) {                                                                        \
        __VA_ARGS__, NULL                                                                          \
    }

// Past the depth limit a rule takes only its first `plain` forms, which don't lead back to it.
static const struct {
    int plain;
    const char *const *forms;
} RULES[] = {
    // Counts, numbers and conditions.
    ['I'] = {5, FORMS("n", "n", "2", "n + 1", "abs(k)", "count(n)", "other_count(n)", "positive(n)",
                      "(if $C then $I else $I)", "length(xs)", "(let n = $I in n + 1)",
                      "sum(1 for n in 1..$I)", "max(i for i in 1..$I)")},
    ['R'] = {4, FORMS("c", "v", "xs[1]", "3", "($I)", "($R / ($I))", "($R - $R)", "(0 * ln($I))",
                      "sum(x for x in xs)", "xs[$I]", "(x => x * c)($R)")},
    ['C'] = {4, FORMS("b", "n >= 1", "c <= 1", "k < n", "0 < n <= positive(n)", "not ($C)",
                      "($C or $C)", "$R == $R")},
    // Networks from 1 to 1: those of no known type, and any.
    ['U'] = {3, FORMS("u", "fs[1]", "g(n)")},
    ['N'] = {7, FORMS("relu(1)", "f", "$U", "stack(n)", "other_stack(n)", "unit_square(n)",
                      "identity(1)", "($N @ $N)", "($R * $N)", "repeat($N, $I)",
                      "(if $C then $N else $N)", "(let h = $N in (h + h) / 2)",
                      "(let h = $U in h + h - h)",
                      "(let h = $U in sum(h for i in 1..n + 1) / (n + 1))",
                      "sum($N for i in 1..$I)", "sum(align([$N, $N]))", "sparse_compose($N, $N)",
                      "sum(align([$N for i in 0..n for j in 1..2]))", "compose($N for n in 1..$I)",
                      "compose(fs)", "(let f = $N in (u => u @ f)($N))", "extend($N, 9)",
                      "affine([[$R]], [$R])", "(affine([[1, -2]]) @ merge($N for i in 1..2))")},
    // Bodies.
    ['B'] = {1, FORMS("$N", "$N", "$N", "stack(n)", "$N @ $N", "copies($N, $I)", "diagonal(v)",
                      "sum(fs)", "compose(relu(if $C then 2 else 3) for i in 1..$I)",
                      "let s = sum($N for i in 1..n) in if n == 0 then eye(1) else s",
                      "if n == 0 then $N else $N @ %self(n - 1, k, c, b, f, fs, xs, g, u, v)",
                      "if n <= 1 then $N else %self(n - 2, k, c, not b, f @ f, fs, xs, g, u, v)")},
    // Requirements, measures, orders and clauses ("ensures").
    ['Q'] = {1, FORMS("true", "true", "$C", "$M(f) <= 9 * (n + 1)",
                      "all($M(h) <= 7 * n for h in fs)", "all(depth(h) == 2 for h in fs)",
                      "all(abs(xs[i]) <= n for i in 2..length(xs))")},
    ['M'] = {7, FORMS("depth", "depth", "params", "width", "neurons", "size", "nonzeros")},
    ['O'] = {3, FORMS("==", "<=", ">=")},
    ['E'] = {1, FORMS("%$M $O $I", "%$M $O $M($N)", "%depth $O depth($N)",
                      "%depth $O 2 * depth(other_stack(n))", "%depth $O $I + 1", "%inputs == 2",
                      "%params $O params($U)", "%$M $O $I * $M(f) + $M(f)^2", "$M(f) $O $M(f)",
                      "%nonzeros $O 2 * nonzeros(f) + $I", "$M($N) >= 0", "0 * $R == 0", "$C",
                      "($C) or ($E)", "($E) and ($E)", "count(n) $O other_count(n) + 2",
                      "%size <= max(1, abs($R))", "let h = $U in h + h == 2 * h", "%$M <= $I * $G",
                      "$G <= %$M + $I", "%$M <= O($I * $M(f) * $M(f) + $G)", "%size >= $I",
                      "sum($M(h) for h in fs) <= $I * $G",
                      "sum($M(h) for h in fs) <= sum($M(h) for h in fs)",
                      "sum(abs(x) for x in xs) <= n * length(xs)")},
    // Rates of growth.
    ['G'] = {3, FORMS("log2(n + 2)", "sqrt(n + 1)", "2^ceil(log2(n + 1))", "($G + $G)", "($G * $G)",
                      "ceil($G)", "max(abs(c), $G)", "sum(ceil(log2(i + $I)) for i in 1..n)")},
    // Recursions: bodies, steps, calls, their first arguments, other parts, and bounds.
    ['T'] = {3, FORMS("if n <= 1 then $P else $W", "if n <= 1 then $P else $W",
                      "if n < 3 then $P else if mod(n, 2) == 0 then $W else $W")},
    ['W'] = {11, FORMS("affine([[1, -2]], [1]) @ merge(align([$S, $P]))",
                       "$P @ affine([[1, 3]]) @ copies($S, 2) @ affine([[2], [-1]], [0, 1])",
                       "$P @ $S", "$S @ $P", "$S @ $P @ $S", "(let h = $S in h + h) @ $P",
                       "$P @ sum($S for i in 1..2)", "sum(align([$S, $S]))",
                       "affine([[1, 2]]) @ relu(2) @ copies($S, 2) @ affine([[1], [c]])",
                       "compose(%self(l, k, c, b, f, fs, xs, g, u, v) @ $P for l in 0..n - 1)",
                       "let h = %self(n - 1, k, c, b, f, fs, xs, g, u, v) in $P @ h @ h")},
    ['S'] = {4, FORMS("%self($D, k, c, b, f, fs, xs, g, u, v)",
                      "%self($D, k, c, b, f, fs, xs, g, u, v)",
                      "%self($D, 2*k + 1, c / 2, b, f, fs, xs, g, u, v)",
                      "%self($D, k + 1, c, b, relu(1) @ f, fs, xs, g, u, v)")},
    ['D'] = {5, FORMS("n - 1", "n - 1", "n - 2", "ceil(n / 2)", "floor(n / 2)")},
    ['P'] = {11, FORMS("unit_square(1)",
                       "(affine([[3, -1]], [c]) @ relu(2) @ affine([[2], [1]], [1, 0]))", "relu(1)",
                       "eye(1)", "identity(1)", "f", "2 * relu(1)", "repeat(relu(1), n)",
                       "sum(relu(1) for j in 0..n)", "repeat(identity(1), abs(k))",
                       "repeat(relu(1), ceil(log2(n + 1)))")},
    ['L'] = {6, FORMS("%nonzeros >= $H", "%$M <= $H", "%$M <= O($H)",
                      "%$M <= sum(ceil(log2(i + 1)) for i in 1..n) + $H", "%$M <= $H * $M(f) + $H",
                      "%$M $O $H")},
    ['H'] = {8, FORMS("n + 2", "2 * n + 4", "2^n", "2^(n + 1)", "3^n", "(n + 1)^2",
                      "ceil(log2(n + 1)) + 2", "8 * 4^n")},
    // Values of the parameters.
    ['n'] = {7, FORMS("0", "0", "1", "2", "3", "4", "6")},
    ['r'] = {5, FORMS("0", "1", "-2", "1/2", "sqrt(5)")},
    ['b'] = {2, FORMS("true", "false")},
    ['f'] = {4, FORMS("relu(1)", "3 * eye(1)", "identity(1)", "unit_square(2)")},
    ['l'] = {3, FORMS("[$r]", "[$r, $r, $r]", "[]")},
    ['v'] = {3, FORMS("$r", "$r", "[$r, $r]")},
};

static void expand(GString *text, GRand *random, const char *form, int depth) {
    for (; *form; form++) {
        if (*form != '$') {
            g_string_append_c(text, *form);
            continue;
        }
        size_t rule = (unsigned char)*++form;
        int count = depth > 0 ? (int)g_strv_length((char **)RULES[rule].forms) : RULES[rule].plain;
        expand(text, random, RULES[rule].forms[g_rand_int_range(random, 0, count)], depth - 1);
    }
}

static const char *draw(Arena *arena, GRand *random, const char *form, int depth) {
    g_autoptr(GString) text = g_string_new("");
    expand(text, random, form, depth);
    return arena_printf(arena, "%s", text->str);
}

RandomFamily random_family(Arena *arena, GRand *random) {
    RandomFamily family = {.requirement = draw(arena, random, "$Q", 2)};
    family.body = draw(arena, random, "$B", g_rand_int_range(random, 2, 4));
    for (size_t i = 0; i < RANDOM_FAMILY_CLAUSES; i++)
        family.clauses[i] = draw(arena, random, "$E", g_rand_int_range(random, 1, 3));
    return family;
}

RandomFamily random_recursive_family(Arena *arena, GRand *random) {
    RandomFamily family = {.requirement = "true", .body = draw(arena, random, "$T", 0)};
    for (size_t i = 0; i < RANDOM_FAMILY_CLAUSES; i++)
        family.clauses[i] = draw(arena, random, "$L", 0);
    return family;
}

const char *random_family_values(Arena *arena, GRand *random) {
    return draw(arena, random,
                "let n = $n in let k = $n - 1 in let c = $r in let b = $b in let f = $f in "
                "let fs = [$f, $f] in let xs = $l in let g = (i => repeat($f, i + 1)) in "
                "let u = $f in let v = $v in ",
                0);
}
