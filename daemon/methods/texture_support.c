#include "daemon/methods/texture_support.h"

#include "daemon/methods/buffer_support.h"

static const char *const address_names[] = {[ADDRESS_CLAMP] = "clamp",
                                            [ADDRESS_WRAP] = "wrap",
                                            [ADDRESS_MIRROR] = "mirror",
                                            [ADDRESS_BORDER] = "border",
                                            NULL};
/* What a kernel's sampler can have. */
static const char *const sampler_address_names[] = {
    "clamp", "wrap", "mirror", "border", [ADDRESS_NONE] = "none", NULL};
static const char *const filter_names[] = {"point", "linear", NULL};

Step sampling_override(Call *call, const Arg *address, const Arg *filter, const Arg *normalized,
                       Sampling *sampling)
{
    unsigned index;
    if (address->given) {
        TRY(arg_choice(call, "address", address, address_names, &index));
        sampling->address = (AddressMode)index;
    }
    if (filter->given) {
        TRY(arg_choice(call, "filter", filter, filter_names, &index));
        sampling->is_linear = index;
    }
    if (normalized->given)
        sampling->is_normalized = normalized->number;
    return STEP_DONE;
}

Step sampling_from_value(Call *call, const Value *value, Sampling *sampling)
{
    /* The map is checked as a method's arguments are. */
    static const ArgSpec specs[] = {SAMPLING_ARGUMENTS(METHOD_ARG_SPEC)};
    static const Method modes = {.name = "a sampler",
                                 .arguments = specs,
                                 .argument_count = COUNT_OF(specs),
                                 .own_count = COUNT_OF(specs)};

    if (value_is_number(value)) {
        uint64_t id;
        const Image *texture =
            value_to_u64(value, &id, call->error) ? call_find(call, id, &texture_type) : NULL;
        if (!texture)
            return call_blame(call, "texture ");
        *sampling = texture->sampling;
        return STEP_DONE;
    }
    /* Lua and PHP cannot tell an empty array from an empty map. */
    bool is_empty = value_is_array(value) && value->via.array.size == 0;
    if (!is_empty && !value_is_map(value))
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "give a texture's id or a map of address, filter and normalized, not %s",
                         value_describe(value).chars);
    Arg args[COUNT_OF(specs)];
    const Value *given[COUNT_OF(specs)];
    REQUIRE(method_match_keys(&modes, is_empty ? NULL : value, given, call->error));
    TRY(call_parse_arguments(call, &modes, given, args));
    *sampling = (Sampling){0};
    unsigned address;
    TRY(arg_choice(call, "address", &args[0], sampler_address_names, &address));
    sampling->address = (AddressMode)address;
    return sampling_override(call, &(Arg){0}, &args[1], &args[2], sampling);
}

void sampling_write(Sampling sampling, MapWriter *map)
{
    writer_string(map_key(map, "address"), address_names[sampling.address]);
    writer_string(map_key(map, "filter"), filter_names[sampling.is_linear]);
    writer_bool(map_key(map, "normalized"), sampling.is_normalized);
}
