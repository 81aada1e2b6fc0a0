/* Reads a client's build options.
 *
 * Drivers disagree about quoting, refuse each other's hints, and take options that load plug-ins or
 * write files. So no text of the client's reaches a driver as an option. Macros and warnings become
 * directives before the source, the folders of -I go to the search for headers, and the driver gets
 * only those flags that a table here lists. */
#pragma once

#include "proto/error.h"
#include "proto/writer.h"

#define BUILD_OPTIONS_BYTES_MAX 16384

typedef enum {
    STAGE_COMPILE, /* with or without a link */
    STAGE_LINK,
} BuildStage;

typedef struct {
    Writer flags;   /* for the driver, each followed by a space */
    Writer prelude; /* directives */
    Writer folders; /* a Text for each -I */
    char *words;    /* which those point into */
    bool makes_library;
    bool allows_state; /* the language version has variables that outlive a launch */
} BuildOptions;

/* Call build_options_deinit() whatever this returns. */
bool build_options_parse(Text text, BuildStage stage, bool takes_nv_options, BuildOptions *options,
                         Error *error);
void build_options_deinit(BuildOptions *options);
/* Adds an -I to the flags, unless some driver might take the path for more than one word. */
void build_options_pass_folder(BuildOptions *options, Text folder);

static inline size_t build_options_folder_count(const BuildOptions *options)
{
    return options->folders.length / sizeof(Text);
}

static inline const Text *build_options_folders(const BuildOptions *options)
{
    return (const Text *)(const void *)options->folders.bytes;
}

/* Refuses what is not text. */
bool source_check(Text source, Error *error);
