#include "client/cli/commands/timeline.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#include "client/cli/base/cli.h"
#include "client/cli/base/json.h"
#include "proto/checked.h"

/* Perfetto takes a thread whose id equals a pid for that process's own, and no pid is this high. */
#define FIRST_TRACK_ID (UINT32_C(1) << 23)

/* Stands for a track or, without its last two fields, for a client. */
typedef struct {
    uint64_t pid, worker, client, queue, is_in_daemon;
} Key;

typedef struct {
    Key key;
    uint32_t id; /* of a track */
    char *name;  /* of a client */
} Entry;

static int compare_entries(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(Key));
}

static void free_entry(void *entry)
{
    free(((Entry *)entry)->name);
    free(entry);
}

/* A new entry is zero but for its key. */
static Entry *entry_for(void **tree, Key key)
{
    Entry **found = (Entry **)tfind(&key, tree, compare_entries);
    if (found)
        return *found;
    Entry *entry = cli_need(calloc(1, sizeof *entry));
    entry->key = key;
    return *(Entry **)cli_need(tsearch(entry, tree, compare_entries));
}

static Entry *client_of(Timeline *timeline, Key key)
{
    return entry_for(&timeline->clients, (Key){key.pid, key.worker, key.client, 0, false});
}

static void begin_event(Timeline *timeline, const char *phase, const char *name, uint64_t pid,
                        uint32_t track)
{
    fprintf(timeline->file, "%s\n{\"ph\": \"%s\", \"name\": ", timeline->has_events ? "," : "",
            phase);
    json_print_string(timeline->file, text_of(name));
    fprintf(timeline->file, ", \"pid\": %" PRIu64 ", \"tid\": %" PRIu32, pid, track);
    timeline->has_events = true;
}

/* Takes over `label`. */
static void write_label(Timeline *timeline, const char *what, const Entry *track, char *label)
{
    begin_event(timeline, "M", what, track->key.pid, track->id);
    fputs(", \"args\": {\"name\": ", timeline->file);
    json_print_string(timeline->file, text_of(label));
    fputs("}}", timeline->file);
    free(label);
}

static const char *string_at(const clmux_value *span, const char *key)
{
    const char *string = clmux_value_string(clmux_value_get(span, key));
    return string ? string : "";
}

static bool passes_in_daemon(const char *kind)
{
    return strcmp(kind, "compile") == 0 || strcmp(kind, "memory_wait") == 0 ||
           strcmp(kind, "other_wait") == 0;
}

/* The daemon names every span after its command, which would make a wait look like the work. */
static const char *prefix_for(const char *kind)
{
    static const char *const prefixes[][2] = {{"device_wait", "wait for the device: "},
                                              {"memory_wait", "wait for memory: "},
                                              {"other_wait", "wait: "},
                                              {"compile", "compile: "},
                                              {"launch_compile", "compile: "}};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strcmp(kind, prefixes[i][0]) == 0)
            return prefixes[i][1];
    return "";
}

static void write_microseconds(FILE *file, const char *key, uint64_t ns)
{
    fprintf(file, ", \"%s\": %" PRIu64 ".%03" PRIu64, key, ns / 1000, ns % 1000);
}

static void write_span(Timeline *timeline, const Entry *track, const clmux_value *span)
{
    FILE *file = timeline->file;
    const char *kind = string_at(span, "kind");
    char *name = cli_format("%s%s", prefix_for(kind), string_at(span, "name"));
    begin_event(timeline, "X", name, track->key.pid, track->id);
    free(name);
    fputs(", \"cat\": ", file);
    json_print_string(file, text_of(kind));
    uint64_t start_ns = field_number(span, "start_ns");
    write_microseconds(file, "ts", start_ns);
    write_microseconds(file, "dur", field_number(span, "end_ns") - start_ns);
    fprintf(file, ", \"args\": {\"worker\": %" PRIu64, track->key.worker);
    fputs(", \"priority\": ", file);
    json_print_string(file, text_of(string_at(span, "priority")));
    if (field_number(span, "bytes"))
        fprintf(file, ", \"bytes\": %" PRIu64, field_number(span, "bytes"));
    fputs(field_flag(span, "unfinished") ? ", \"unfinished\": true}}" : "}}", file);
}

void timeline_begin(Timeline *timeline, FILE *file)
{
    *timeline = (Timeline){.file = file};
    fputs("{\"displayTimeUnit\": \"ms\", \"traceEvents\": [", file);
}

void timeline_add(Timeline *timeline, const clmux_value *span)
{
    const char *kind = string_at(span, "kind");
    Key key = {field_number(span, "pid"), field_number(span, "worker"),
               field_number(span, "client"), field_number(span, "queue"), passes_in_daemon(kind)};
    if (strcmp(kind, "client") == 0) {
        Entry *client = client_of(timeline, key);
        free(client->name);
        client->name = cli_format("%s", string_at(span, "name"));
        return;
    }
    Entry *track = entry_for(&timeline->tracks, key);
    if (!track->id)
        track->id = FIRST_TRACK_ID + timeline->track_count++;
    write_span(timeline, track, span);
}

typedef struct {
    Timeline *timeline;
    const Entry *previous;
} Labelling;

/* Labels come last, since a client can change its name after its first span. The tracks of one
 * process are next to each other in the tree. */
static void label_track(const void *node, VISIT visit, void *context)
{
    if (visit != postorder && visit != leaf)
        return;
    Labelling *labelling = context;
    Timeline *timeline = labelling->timeline;
    const Entry *track = *(const Entry *const *)node;
    const Key *key = &track->key;
    const char *name = key->client ? client_of(timeline, *key)->name : "clmuxd-worker";
    name = name ? name : "";
    if (!labelling->previous || labelling->previous->key.pid != key->pid)
        write_label(timeline, "process_name", track, cli_format("%s", name));
    write_label(timeline, "thread_name", track,
                key->client ? cli_format("%s: queue %" PRIu64 "%s", name, key->queue,
                                         key->is_in_daemon ? ", in the daemon" : "")
                            : cli_format("spills"));
    labelling->previous = track;
}

void timeline_end(Timeline *timeline)
{
    twalk_r(timeline->tracks, label_track, &(Labelling){timeline, NULL});
    fputs("\n]}\n", timeline->file);
    tdestroy(timeline->tracks, free_entry);
    tdestroy(timeline->clients, free_entry);
}
