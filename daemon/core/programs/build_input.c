#include "daemon/core/programs/build_input.h"

#include <stdlib.h>

#include "daemon/core/programs/build_options.h"
#include "daemon/core/programs/includes/includes.h"
#include "proto/checked.h"
#include "proto/frame.h"

/* Raise the number when the encoding, or the meaning of a part, changes. */
#define FORMAT_NAME "clmux program "
#define FORMAT (FORMAT_NAME "1")
#define PREAMBLE_PARTS 5

enum {
    UNIT_FLAGS,
    UNIT_READS_FILES,
    UNIT_ALLOWS_STATE,
    UNIT_FIRST_FILE
};

bool record_decode(Text bytes, uint64_t values_max, msgpack_zone *zone, Value *value)
{
    Frame frame = {0};
    FrameLimits limits = {.bytes = bytes.length, .values = values_max, .depth = 4};
    return zone && frame_scan(&frame, &limits, bytes.chars, bytes.length) == FRAME_COMPLETE &&
           frame.length == bytes.length && value_decode(bytes.chars, bytes.length, zone, value);
}

void unit_encode(const Unit *unit, const Text *files, size_t file_count, Writer *encoded)
{
    writer_array(encoded, UNIT_FIRST_FILE + file_count);
    writer_bin(encoded, unit->flags, strlen(unit->flags) + 1);
    writer_bool(encoded, unit->reads_files);
    writer_bool(encoded, unit->allows_state);
    for (size_t i = 0; i < file_count; i++)
        writer_bin(encoded, files[i].chars, files[i].length);
}

Text unit_file(const Unit *unit, size_t index)
{
    Text text = text_of("");
    value_get_text(&unit->files.items[index], &text);
    return text;
}

uint64_t unit_bytes_max(uint64_t source_bytes)
{
    return 8 * source_bytes + MIB(1);
}

static bool unit_decode(const Value *bin, msgpack_zone *zone, Unit *unit)
{
    Value array;
    Text flags;
    Error ignored;
    if (!value_get_text(bin, &unit->encoded) ||
        !record_decode(unit->encoded, UNIT_FIRST_FILE + INCLUDES_FILES_MAX + 1, zone, &array))
        return false;
    ValueList parts = value_as_list(&array);
    if (parts.count <= UNIT_FIRST_FILE || !value_get_text(&parts.items[UNIT_FLAGS], &flags) ||
        !flags.length || strnlen(flags.chars, flags.length) != flags.length - 1)
        return false;
    unit->flags = flags.chars;
    unit->files = (ValueList){parts.items + UNIT_FIRST_FILE, parts.count - UNIT_FIRST_FILE};
    return value_to_bool(&parts.items[UNIT_READS_FILES], &unit->reads_files, &ignored) &&
           value_to_bool(&parts.items[UNIT_ALLOWS_STATE], &unit->allows_state, &ignored);
}

static void write_preamble(const DeviceInfo *info, Writer *input)
{
    const char *parts[PREAMBLE_PARTS] = {FORMAT, info->platform, info->name, info->version,
                                         info->driver};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        writer_raw(input, parts[i], strlen(parts[i]) + 1);
}

void build_input_begin(const DeviceInfo *info, BuildGoal goal, size_t unit_count, Writer *input)
{
    write_preamble(info, input);
    writer_array(input, 1 + unit_count);
    writer_u64(input, goal);
}

void build_input_add(Text encoded_unit, Writer *input)
{
    writer_bin(input, encoded_unit.chars, encoded_unit.length);
}

static bool skip_preamble(Text *bytes, const DeviceInfo *info)
{
    Writer preamble = {0};
    write_preamble(info, &preamble);
    size_t length = preamble.length;
    bool matches = !preamble.failed && bytes->length >= length &&
                   text_equal((Text){bytes->chars, length}, writer_contents(&preamble));
    writer_deinit(&preamble);
    if (matches)
        *bytes = (Text){bytes->chars + length, bytes->length - length};
    return matches;
}

bool build_input_retarget(Text bytes, const DeviceInfo *info, Writer *input)
{
    if (bytes.length < sizeof FORMAT || memcmp(bytes.chars, FORMAT, sizeof FORMAT) != 0)
        return false;
    for (int part = 0; part < PREAMBLE_PARTS; part++) {
        size_t length = strnlen(bytes.chars, bytes.length) + 1;
        if (length > bytes.length)
            return false;
        bytes = (Text){bytes.chars + length, bytes.length - length};
    }
    write_preamble(info, input);
    writer_append(input, bytes);
    return true;
}

bool build_input_decode(Text bytes, const DeviceInfo *info, BuildInput *input)
{
    *input = (BuildInput){.zone = msgpack_zone_new(512)};
    Value array;
    if (!skip_preamble(&bytes, info) ||
        !record_decode(bytes, BUILD_UNITS_MAX + 2, input->zone, &array))
        return false;
    ValueList parts = value_as_list(&array);
    uint64_t goal;
    Error ignored;
    if (parts.count < 2 || !value_to_u64(&parts.items[0], &goal, &ignored) ||
        goal > GOAL_LINK_LIBRARY || (!goal_is_link((BuildGoal)goal) && parts.count != 2) ||
        !(input->units = calloc(parts.count - 1, sizeof(Unit))))
        return false;
    input->goal = (BuildGoal)goal;
    for (; input->unit_count < parts.count - 1; input->unit_count++)
        if (!unit_decode(&parts.items[1 + input->unit_count], input->zone,
                         &input->units[input->unit_count]))
            return false;
    return true;
}

void build_input_deinit(BuildInput *input)
{
    msgpack_zone_free(input->zone);
    free(input->units);
    *input = (BuildInput){0};
}

bool build_input_allows_state(const BuildInput *input)
{
    for (size_t i = 0; i < input->unit_count; i++)
        if (input->units[i].allows_state)
            return true;
    return false;
}

bool build_input_is_cacheable(const BuildInput *input)
{
    for (size_t i = 0; i < input->unit_count; i++)
        if (input->units[i].reads_files)
            return false;
    /* A driver's own cache would give two links of one object the same variables. */
    return goal_is_executable(input->goal) || !build_input_allows_state(input);
}

void binary_write(Text input, Writer *writer)
{
    uint64_t checksum = text_hash(input);
    writer_bin_header(writer, input.length + sizeof checksum);
    writer_append(writer, input);
    writer_raw(writer, &checksum, sizeof checksum);
}

/* The flags are the one part that a driver must not see unchecked. They pass if reading them as a
 * client's options gives the very same flags. */
static bool has_sound_flags(const Unit *unit, const DeviceInfo *info)
{
    BuildOptions options;
    Error ignored;
    bool is_sound =
        build_options_parse(text_of(unit->flags), STAGE_COMPILE,
                            device_has_quirk(info, QUIRK_NV_OPTIONS), &options, &ignored);
    for (size_t i = 0; unit->reads_files && i < build_options_folder_count(&options); i++)
        build_options_pass_folder(&options, build_options_folders(&options)[i]);
    is_sound = is_sound && text_is(writer_contents(&options.flags), unit->flags) &&
               options.allows_state == unit->allows_state;
    build_options_deinit(&options);
    return is_sound;
}

bool binary_open(Text binary, const DeviceInfo *info, uint64_t source_bytes, Text *input,
                 Error *error)
{
    uint64_t checksum;
    if (binary.length < strlen(FORMAT_NAME) + sizeof checksum ||
        memcmp(binary.chars, FORMAT_NAME, strlen(FORMAT_NAME)) != 0)
        return error_set(error, ERROR_INVALID_ARGUMENT,
                         "binary did not come from program.binary, and a driver's own binaries are "
                         "never loaded; build the source");
    *input = (Text){binary.chars, binary.length - sizeof checksum};
    memcpy(&checksum, input->chars + input->length, sizeof checksum);
    bool is_sound = checksum == text_hash(*input);
    if (is_sound && !skip_preamble(&(Text){input->chars, input->length}, info))
        return error_set(error, ERROR_INVALID_ARGUMENT,
                         "binary is for another device, driver or release; build the source");

    BuildInput decoded = {0};
    is_sound = is_sound && build_input_decode(*input, info, &decoded);
    for (size_t i = 0; is_sound && i < decoded.unit_count; i++)
        is_sound = decoded.units[i].encoded.length <= unit_bytes_max(source_bytes) &&
                   has_sound_flags(&decoded.units[i], info);
    build_input_deinit(&decoded);
    return is_sound ||
           error_set(error, ERROR_INVALID_ARGUMENT, "binary is damaged; build the source");
}
