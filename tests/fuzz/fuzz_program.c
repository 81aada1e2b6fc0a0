/* Build options, the search for headers, and program binaries.
 *
 * An input is cut at its NULs into the options, the source, and then a path and the contents of
 * each file that the client has. It is also tried whole as a binary. */
#include "daemon/core/programs/build_options.h"
#include "daemon/core/programs/includes/directives.h"
#include "daemon/core/programs/source_request.h"
#include "proto/wire.h"
#include "tests/fuzz/fuzz.h"

#define FILES_MAX 16

static const DeviceInfo device = {.name = "device"};
static const Settings settings = {.source_bytes = MIB(4)};

static Text next_part(Text *rest)
{
    Text part = {rest->chars, strnlen(rest->chars, rest->length)};
    size_t passed = part.length + (part.length < rest->length);
    *rest = (Text){rest->chars + passed, rest->length - passed};
    return part;
}

/* Whatever the client wrote, the compiler is told to open only the daemon's numbered files. */
static void check_file(Text text, size_t file_count)
{
    Arena arena = {.limit = UINT64_MAX};
    Lexer lexer = {text, 0, &arena};
    do {
        if (lexer_next(&lexer).kind != TOKEN_HASH)
            continue;
        Token keyword = lexer_next(&lexer);
        EXPECT(!token_is(keyword, "include_next") && !token_is(keyword, "embed"));
        if (!token_is(keyword, "include") && !token_is(keyword, "import"))
            continue;
        Token name = lexer_next(&lexer);
        EXPECT(name.kind == TOKEN_STRING && strncmp(name.text.chars, "\"clmux-", 7) == 0);
        EXPECT(strtoul(name.text.chars + 7, NULL, 10) < file_count);
    } while (lexer_next_line(&lexer));
    arena_deinit(&arena);

    Writer place = {0};
    EXPECT(directives_write_place(text, text_count_line_ends(text), &place));
    writer_deinit(&place);
}

/* The bytes get a true checksum, or nothing behind it would be reached. */
static bool opens_as_binary(Text input)
{
    Writer bin = {0};
    binary_write(input, &bin);
    size_t length = input.length + sizeof(uint64_t);
    Text found;
    Error error;
    bool opens = binary_open((Text){bin.bytes + bin.length - length, length}, &device,
                             settings.source_bytes, &found, &error);
    if (opens)
        EXPECT(text_equal(found, input));
    else
        expect_printable(text_of(error.message));
    writer_deinit(&bin);
    return opens;
}

static void check_input(Text encoded)
{
    BuildInput input;
    EXPECT(build_input_decode(encoded, &device, &input) && input.unit_count == 1);
    const Unit *unit = input.units;
    EXPECT(!unit->reads_files && !strpbrk(unit->flags, "\"'\\@/"));
    for (size_t i = 0; i < unit->files.count; i++)
        check_file(unit_file(unit, i), unit->files.count);
    EXPECT(opens_as_binary(encoded));
    build_input_deinit(&input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Text rest = {(const char *)data, size};
    opens_as_binary(rest);

    ClientFile files[FILES_MAX] = {0};
    SourceRequest request = {.goal = GOAL_BUILD, .files = files, .brings_headers = true};
    request.options = next_part(&rest);
    request.source = next_part(&rest);
    for (; rest.length && request.file_count < FILES_MAX; request.file_count++) {
        ClientFile *file = &files[request.file_count];
        file->path = next_part(&rest);
        file->contents = next_part(&rest);
        file->is_embedded = request.file_count % 3 == 2;
    }

    Error error;
    BuildOptions link_options;
    if (build_options_parse(request.options, STAGE_LINK, true, &link_options, &error))
        EXPECT(link_options.flags.length == 0);
    build_options_deinit(&link_options);
    for (int asks = 0; asks < 2; asks++) {
        Writer out = {0};
        request.can_ask = asks;
        RequestOutcome outcome = source_request_prepare(&request, &settings, &device, &out, &error);
        EXPECT(asks || outcome != REQUEST_WANTS_FILES);
        if (outcome == REQUEST_READY)
            check_input(writer_contents(&out));
        else
            expect_printable(text_of(error.message));
        writer_deinit(&out);
    }
    return 0;
}
