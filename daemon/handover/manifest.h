/* The manifest says what a worker holds, in the terms of its clients rather than of its own
 * structs, so that a later release can read it. It is a run of records; see common/record.h.
 *
 * Some records make an object. Objects are numbered from 1 in order, and a record can refer only to
 * earlier ones. The records come in these sections, and a * marks those that make an object:
 *
 *     manifest                        the version, the user, the device and the limits
 *     program*, memory*               all that an advance manifest has
 *     account*, storage*, name        what clients can share
 *     client, and then its own
 *         halt*, queue*, slot*, skipped, scratch, message, answer, span
 *     move, launch                    the commands to repeat, in order
 *     end
 *
 * A client's own objects cannot be named outside its section, and their numbers are used again.
 *
 * Each kind is written and read by a pair of files, such as save_client.c and load_client.c. This
 * one has the parts that several kinds share. */
#pragma once

#include "daemon/common/record.h"
#include "daemon/core/memory/buffer.h"

/* Raise this when an older release would misread a manifest. Every release must go on reading all
 * earlier versions; tests/fuzz/manifests keeps a sample of each. */
#define MANIFEST_VERSION 1

void manifest_put_error(MapWriter *record, const char *key, const Error *error);
/* False if the key is missing. */
bool manifest_read_error(Record record, const char *key, Error *error);
void manifest_put_layout(MapWriter *record, const Layout *layout);
/* One that fits this storage. Returns whether the record is still sound. */
bool manifest_read_layout(Record record, const Storage *storage, Layout *layout);
void manifest_put_format(MapWriter *record, const ImageFormat *format);
/* One that the device has, or IMAGE_NONE. Returns whether the record is still sound. */
bool manifest_read_format(Record record, const Device *device, ImageFormat *format);

/* The settings that `hello` reports and that no reload changes, with their flags. A client relies
 * on them for as long as it is connected, so it cannot go to a worker that has less of any. */
#define MANIFEST_PROMISED_LIMITS(X)                                                                \
    X(inline_bytes, "inline-bytes")                                                                \
    X(message_depth, "message-depth")                                                              \
    X(unsent_bytes, "unsent-bytes") X(backlog_bytes, "backlog-bytes")

/* The numbers of a Span, each under its own name. */
#define MANIFEST_SPAN_FIELDS(X)                                                                    \
    X(start_ns)                                                                                    \
    X(end_ns) X(bytes) X(client) X(queue) X(pid) X(worker_pid) X(kind) X(priority) X(is_unfinished)
#define MANIFEST_FIELD_MAX(field) (UINT64_MAX >> (64 - 8 * sizeof(field)))
