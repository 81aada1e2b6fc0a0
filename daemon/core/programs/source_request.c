#include "daemon/core/programs/source_request.h"

#include <inttypes.h>

#include "daemon/core/programs/build_options.h"
#include "daemon/core/programs/includes/includes.h"

#define HEADER_BYTES_PER_SOURCE_BYTE 4

static bool check_sizes(const SourceRequest *request, uint64_t limit, Error *error)
{
    if (request->source.length > limit)
        return error_set(error, ERROR_TOO_LARGE,
                         "source has %zu bytes, past the limit of %" PRIu64
                         "; pass tables as buffers, or raise --source-bytes",
                         request->source.length, limit);
    if (request->path.length > HEADER_PATH_BYTES_MAX)
        return error_set(error, ERROR_TOO_LARGE, "path has %zu bytes, past the limit of %d",
                         request->path.length, HEADER_PATH_BYTES_MAX);
    uint64_t total = 0;
    for (size_t i = 0; i < request->file_count; i++)
        total += request->files[i].contents.length;
    return total <= HEADER_BYTES_PER_SOURCE_BYTE * limit ||
           error_set(error, ERROR_TOO_LARGE,
                     "the headers have %" PRIu64 " bytes, past the limit of %" PRIu64
                     "; pass tables as buffers, or raise --source-bytes",
                     total, HEADER_BYTES_PER_SOURCE_BYTE * limit);
}

static void write_wishes(const Includes *includes, Writer *out, Error *error)
{
    writer_array(out, includes->wish_count);
    for (const Text *path = includes->wishes; path < includes->wishes + includes->wish_count;
         path++) {
        if (text_is_utf8(*path))
            writer_text(out, *path);
        else
            writer_bin(out, path->chars, path->length);
    }
    error_format(error, ERROR_NOT_FOUND,
                 "files says nothing of %s, where a header may be; ask again with an entry for "
                 "each path in the details",
                 text_quote(includes->wishes[0]).chars);
}

static bool write_unit(const SourceRequest *request, const SearchRules *rules,
                       BuildOptions *options, const Includes *includes, uint64_t bytes_max,
                       Writer *unit, Error *error)
{
    for (size_t i = 0; includes->reads_files && i < rules->folder_count; i++)
        if (!request->brings_headers || search_is_shared(rules, rules->folders[i]))
            build_options_pass_folder(options, rules->folders[i]);
    writer_raw(&options->flags, "", 1);
    unit->failed = options->flags.failed;
    if (!unit->failed)
        unit_encode(&(Unit){.flags = options->flags.bytes,
                            .reads_files = includes->reads_files,
                            .allows_state = options->allows_state},
                    includes->files, includes->file_count, unit);
    return unit->length <= bytes_max ||
           error_set(error, ERROR_TOO_LARGE,
                     "the source and its headers come to %zu bytes, past the limit of %" PRIu64
                     "; raise --source-bytes",
                     unit->length, bytes_max);
}

static RequestOutcome resolve(const SourceRequest *request, const Settings *settings,
                              const DeviceInfo *info, BuildOptions *options, Writer *out,
                              Error *error)
{
    Writer shared = {0}, unit = {0};
    writer_format(&shared, "%s,%s%c", settings->sandbox_paths.chars,
                  settings->kernel_dir.chars[0] == '/' ? settings->kernel_dir.chars : "", '\0');
    SearchRules rules = {
        .files = request->files,
        .file_count = request->file_count,
        .can_ask = request->can_ask,
        .folders = build_options_folders(options),
        .folder_count = build_options_folder_count(options),
        /* A source with a path has no direct build to agree with. */
        .working_folder_first =
            !request->path.length && device_has_quirk(info, QUIRK_SEARCHES_WORKING_FOLDER),
        .shared_folders = request->is_daemons_own ? NULL : shared.bytes,
    };
    IncludesRequest texts = {writer_contents(&options->prelude), request->source, request->path,
                             request->brings_headers ? &rules : NULL};
    Includes includes;
    bool is_resolved = includes_resolve(&texts, &includes, error);
    RequestOutcome outcome = REQUEST_REFUSED;
    if (is_resolved && includes.wish_count) {
        write_wishes(&includes, out, error);
        outcome = REQUEST_WANTS_FILES;
    } else if (is_resolved && write_unit(request, &rules, options, &includes,
                                         unit_bytes_max(settings->source_bytes), &unit, error)) {
        build_input_begin(info, request->goal, 1, out);
        build_input_add(writer_contents(&unit), out);
        outcome = REQUEST_READY;
    }
    if (out->failed || unit.failed || shared.failed) {
        error_format(error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
        outcome = REQUEST_REFUSED;
    }
    includes_deinit(&includes);
    writer_deinit(&shared);
    writer_deinit(&unit);
    return outcome;
}

RequestOutcome source_request_prepare(const SourceRequest *request, const Settings *settings,
                                      const DeviceInfo *info, Writer *out, Error *error)
{
    if (!check_sizes(request, settings->source_bytes, error) ||
        !source_check(request->source, error))
        return REQUEST_REFUSED;
    BuildOptions options;
    RequestOutcome outcome = REQUEST_REFUSED;
    if (build_options_parse(request->options, STAGE_COMPILE,
                            device_has_quirk(info, QUIRK_NV_OPTIONS), &options, error))
        outcome = resolve(request, settings, info, &options, out, error);
    build_options_deinit(&options);
    return outcome;
}
