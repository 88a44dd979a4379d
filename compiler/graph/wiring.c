#include "graph/wiring.h"

Wiring wiring_new(Arena *arena) {
    return (Wiring){arena, arena_array(arena, sizeof(Neuron)), 0, SIZE_MAX,
                    arena_hash_table(arena, NULL, NULL)};
}

// Makes `whole` depend on `part` too.
static void absorb(Sources *whole, const Sources *part) {
    if (!part)
        return;
    Moment a = whole->ready, b = part->ready;
    if (b.level > a.level || (b.level == a.level && b.step > a.step))
        whole->ready = b;
    whole->count += part->count;
}

static WiringForm add_neuron(Wiring *wiring, Neuron neuron, Sources self) {
    uint32_t index = wiring->neurons->len;
    if (neuron.group_count == 0) {
        neuron.group_start = index;
        neuron.group_count = 1;
    }
    self.count = 1;
    self.neurons = arena_copy(wiring->arena, &index, 1, sizeof index);
    neuron.self = arena_copy(wiring->arena, &self, 1, sizeof self);
    g_array_append_val(wiring->neurons, neuron);
    return (WiringForm){neuron.self, EXACT_ONE, EXACT_ZERO};
}

WiringForm wiring_input(Wiring *wiring, size_t row) {
    return add_neuron(wiring, (Neuron){.kind = NEURON_INPUT, .row = row}, (Sources){0});
}

WiringForm wiring_bounded(Wiring *wiring, Neuron neuron, LinearForm argument, uint32_t level) {
    Sources *sources = argument.count ? ARENA_NEW(wiring->arena, Sources, 1) : NULL;
    if (sources)
        *sources = (Sources){.count = argument.count, .neurons = argument.indices};
    neuron.argument = (WiringForm){sources, argument.weights, argument.bias};
    Sources self = {.ready = {level, 0}};
    for (uint32_t i = 0; i < argument.count; i++)
        absorb(&self, wiring_neuron(wiring, argument.indices[i])->self);
    return add_neuron(wiring, neuron, self);
}

WiringForm wiring_constant(Wiring *wiring, double value) {
    fmpq *bias = arena_rationals(wiring->arena, 1);
    rational_set_double(bias, value);
    return (WiringForm){.bias = bias};
}

WiringForm wiring_copy(Wiring *wiring, WiringForm form) {
    Sources self = {0};
    absorb(&self, form.sources);
    self.ready.step++;
    return add_neuron(wiring, (Neuron){.kind = NEURON_LINEAR, .argument = form}, self);
}

static bool is_neuron(WiringForm form) {
    return form.sources && form.weights == EXACT_ONE && fmpq_is_zero(form.bias);
}

const Neuron *wiring_sole_neuron(const Wiring *wiring, WiringForm form) {
    bool plain = form.sources && form.sources->count == 1 && fmpq_is_one(form.weights) &&
                 fmpq_is_zero(form.bias);
    return plain ? wiring_neuron(wiring, form.sources->neurons[0]) : NULL;
}

// A sum that is named twice is one neuron, so that its roundings can cancel.
WiringForm wiring_name(Wiring *wiring, WiringForm form) {
    if (!form.sources || is_neuron(form))
        return form;
    const Sources *self = g_hash_table_lookup(wiring->names, form.bias);
    const WiringForm *known = self ? &wiring_neuron(wiring, self->neurons[0])->argument : NULL;
    if (known && known->sources == form.sources && known->weights == form.weights)
        return (WiringForm){self, EXACT_ONE, EXACT_ZERO};
    WiringForm named = wiring_copy(wiring, form);
    g_hash_table_insert(wiring->names, (void *)form.bias, (void *)named.sources);
    return named;
}

// Whether the sum has a term that needs no rounding, so that what cancels in it may cancel exactly.
static bool is_nearly_exact(WiringForm form) {
    if (form.sources->count == 1 && fmpq_is_zero(form.bias))
        return false;
    for (size_t i = 0; i < form.sources->count; i++)
        if (!fmpq_is_zero(form.weights + i) && rational_digits(form.weights + i) <= 1)
            return true;
    return false;
}

static WiringForm settled(Wiring *wiring, WiringForm form) {
    return form.sources && is_nearly_exact(form) ? wiring_name(wiring, form) : form;
}

// Long sums are named rather than copied, so that the work follows the number of neurons.
static WiringForm shortened(Wiring *wiring, WiringForm form) {
    return form.sources && form.sources->count > 8 ? wiring_name(wiring, form) : form;
}

WiringForm wiring_add(Wiring *wiring, WiringForm a, WiringForm b) {
    // A layer's bias belongs to its sum.
    if (a.sources && (b.sources || a.sources->added || !fmpq_is_zero(a.bias)))
        a = settled(wiring, a);
    if (b.sources && (a.sources || b.sources->added || !fmpq_is_zero(b.bias)))
        b = settled(wiring, b);
    WiringForm sum = a.sources ? a : b;
    if (a.sources && b.sources) {
        a = shortened(wiring, a);
        b = shortened(wiring, b);
        Sources *both = ARENA_NEW(wiring->arena, Sources, 1);
        absorb(both, a.sources);
        absorb(both, b.sources);
        uint32_t *neurons = ARENA_NEW(wiring->arena, uint32_t, both->count);
        fmpq *weights = arena_rationals(wiring->arena, both->count);
        for (size_t i = 0, split = a.sources->count; i < both->count; i++) {
            neurons[i] = i < split ? a.sources->neurons[i] : b.sources->neurons[i - split];
            fmpq_set(weights + i, i < split ? a.weights + i : b.weights + (i - split));
        }
        both->neurons = neurons;
        both->added = true;
        wiring->weights += both->count;
        sum = (WiringForm){both, weights, NULL};
    }
    fmpq *bias = arena_rationals(wiring->arena, 1);
    fmpq_add(bias, a.bias, b.bias);
    sum.bias = bias;
    return sum;
}

// A chain of scalings is named before its factor grows long.
static bool is_long(const fmpq *value) {
    return fmpq_height_bits(value) > 256;
}

// Its product with another weight might leave the range of f32.
static bool is_extreme(const fmpq *value) {
    return !fmpq_is_zero(value) && labs(rational_floor_log2(value)) > 40;
}

WiringForm wiring_scale(Wiring *wiring, WiringForm form, const fmpq *factor) {
    if (fmpq_is_one(factor))
        return form;
    form = shortened(wiring, settled(wiring, form));
    if (form.sources && (is_long(form.weights) || is_long(form.bias) || is_extreme(factor) ||
                         is_extreme(form.weights)))
        form = wiring_name(wiring, form);
    size_t count = form.sources ? form.sources->count : 0;
    fmpq *scaled = arena_rationals(wiring->arena, count + 1);
    for (size_t i = 0; i <= count; i++)
        fmpq_mul(scaled + i, i < count ? form.weights + i : form.bias, factor);
    wiring->weights += count;
    return (WiringForm){form.sources, scaled, scaled + count};
}

WiringForm wiring_negate(Wiring *wiring, WiringForm form) {
    return wiring_scale(wiring, form, EXACT_MINUS_ONE);
}

static void activate_group(Wiring *wiring, const Activation *activation, WiringForm *forms,
                           size_t count) {
    Sources group = {0};
    for (size_t i = 0; i < count; i++)
        absorb(&group, forms[i].sources);
    group.ready = (Moment){group.ready.level + 1, 0};
    Neuron neuron = {.kind = NEURON_ACTIVE,
                     .activation = activation,
                     .group_start = wiring->neurons->len,
                     .group_count = count};
    for (size_t i = 0; i < count; i++) {
        neuron.argument = forms[i];
        forms[i] = add_neuron(wiring, neuron, group);
    }
}

void wiring_activate(Wiring *wiring, const Activation *activation, WiringForm *forms,
                     size_t count) {
    size_t group = activation == ACTIVATION_SOFTMAX ? count : 1;
    for (size_t i = 0; i < count; i += group)
        activate_group(wiring, activation, forms + i, group);
}

WiringForm wiring_operate(Wiring *wiring, Operation operation, const WiringForm *operands) {
    Neuron neuron = {.kind = NEURON_OPERATION,
                     .argument = operands[0],
                     .operation = arena_copy(wiring->arena, &operation, 1, sizeof operation)};
    Sources self = {0};
    absorb(&self, operands[0].sources);
    if (operation_arity(&operation) == 2) {
        neuron.second = arena_copy(wiring->arena, operands + 1, 1, sizeof(WiringForm));
        absorb(&self, operands[1].sources);
    }
    self.ready = (Moment){self.ready.level + 1, 0};
    return add_neuron(wiring, neuron, self);
}

WiringForm wiring_extremum(Wiring *wiring, const WiringForm *forms, size_t count, bool largest) {
    if (count == 1)
        return *forms;
    WiringForm a = wiring_extremum(wiring, forms, count / 2, largest);
    WiringForm b = wiring_extremum(wiring, forms + count / 2, count - count / 2, largest);
    if (!a.sources && !b.sources)
        return (fmpq_cmp(a.bias, b.bias) > 0) == largest ? a : b;
    if (a.sources && b.sources)
        return wiring_operate(wiring, (Operation){.kind = largest ? OPERATION_MAX : OPERATION_MIN},
                              (WiringForm[]){a, b});
    const fmpq *limit = a.sources ? b.bias : a.bias;
    Operation clamp = {OPERATION_CLAMP, .low = largest ? limit : NULL,
                       .high = largest ? NULL : limit};
    return wiring_operate(wiring, clamp, a.sources ? &a : &b);
}

WiringForm wiring_total(Wiring *wiring, const WiringForm *forms, size_t count, size_t stride) {
    g_autofree WiringForm *terms = g_new(WiringForm, count);
    fmpq *bias = arena_rationals(wiring->arena, 1);
    size_t length = 0;
    for (size_t i = 0; i < count; i++)
        if (forms[i * stride].sources)
            terms[length++] = forms[i * stride];
        else
            fmpq_add(bias, bias, forms[i * stride].bias);
    if (length <= 1)
        return length ? wiring_add(wiring, *terms, (WiringForm){.bias = bias})
                      : (WiringForm){.bias = bias};
    fmpq *ones = arena_rationals(wiring->arena, length);
    for (size_t i = 0; i < length; i++)
        fmpq_one(ones + i);
    wiring->weights += length;
    Sources *sources = wiring_gather(wiring, terms, length, 1);
    sources->added = true;
    return (WiringForm){sources, ones, bias};
}

Sources *wiring_gather(Wiring *wiring, const WiringForm *forms, size_t count, size_t stride) {
    Sources *all = ARENA_NEW(wiring->arena, Sources, 1);
    uint32_t *neurons = ARENA_NEW(wiring->arena, uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        WiringForm form = forms[i * stride];
        const Sources *self = (is_neuron(form) ? form : wiring_copy(wiring, form)).sources;
        neurons[i] = self->neurons[0];
        absorb(all, self);
    }
    all->neurons = neurons;
    return all;
}

WiringForm wiring_weights(Wiring *wiring, const double *weights, size_t count, size_t stride) {
    fmpq *exact = arena_rationals(wiring->arena, count);
    for (size_t i = 0; i < count; i++)
        rational_set_double(exact + i, weights[i * stride]);
    wiring->weights += count;
    return (WiringForm){NULL, exact, EXACT_ZERO};
}
