/* What an operator can configure. Plain data, so that it travels to workers as it is. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "daemon/common/files.h"
#include "daemon/common/quirks.h"
#include "daemon/common/user_weights.h"
#include "proto/wire.h"

/* The largest integer that every client language holds exactly. */
#define SETTING_UNLIMITED ((UINT64_C(1) << 53) - 1)
/* Stands for a default that depends on the device or the host. */
#define SETTING_AUTO UINT64_MAX

#define SETTING_NO_GROUP UINT64_MAX

#define PREALLOCATIONS_MAX 8

typedef struct {
    uint32_t count;
    struct {
        uint64_t blocks, bytes;
    } groups[PREALLOCATIONS_MAX];
} Preallocation;

typedef struct {
    Path socket;
    Path cache_dir;
    Path state_dir;
    uint64_t log_level;
    uint64_t group;

    bool sandbox;
    Path sandbox_paths; /* separated by commas; each absolute, or that after "rw:" */
    Path kernel_dir;    /* empty for none */
    bool restrict_kernels;

    uint64_t client_memory;
    uint64_t user_memory;
    uint64_t device_memory;
    uint64_t host_memory;
    uint64_t state_size;

    UserWeights user_weights;

    uint64_t pool_cached;
    uint64_t pool_min_block;
    uint64_t pool_max_block;
    Preallocation pool_preallocate;
    uint64_t pool_idle_ns;

    uint64_t cache_size;
    uint64_t cached_programs;

    uint64_t kernel_timeout_ns;
    uint64_t build_timeout_ns;
    uint64_t stop_timeout_ns;
    uint64_t orphan_timeout_ns;
    uint64_t worker_timeout_ns;
    uint64_t worker_idle_ns;
    uint64_t message_timeout_ns;
    uint64_t offender_isolation_ns;

    uint64_t inline_bytes;
    uint64_t message_depth;
    uint64_t unsent_bytes, backlog_bytes, stalled_bytes, queues;
    uint64_t source_bytes;
    uint64_t objects;
    uint64_t queued_commands;
    uint64_t queued_builds;
    uint64_t user_connections;
    uint64_t user_workers;

    uint64_t spin_ns;
    QuirkOverrides driver_quirks;
    bool assume_discrete;
} Settings;

typedef enum {
    SETTING_PATH,
    SETTING_SIZE,
    SETTING_COUNT,
    SETTING_SECONDS,
    SETTING_SWITCH,
    SETTING_LOG_LEVEL,
    SETTING_BLOCKS,
    SETTING_GROUP,
    SETTING_PATHS,
    SETTING_QUIRKS,
    SETTING_WEIGHTS,
} SettingKind;

typedef struct {
    const char *name;
    SettingKind kind;
    size_t offset, size;
    bool reloads;        /* or else a change needs a restart */
    const char *initial; /* as an operator would write it */
    uint64_t lowest, highest;
    const char *help;
} Setting;

extern const Setting setting_table[];
extern const size_t setting_count;

void settings_init(Settings *settings);
bool setting_parse(const Setting *setting, const char *text, Settings *settings, Error *error);
/* Resolves the defaults that depend on the environment, and checks settings against each other. */
bool settings_finish(Settings *settings, Error *error);
bool setting_differs(const Setting *setting, const Settings *a, const Settings *b);
/* Takes over the settings that reload, and does not touch the others. */
void settings_reload(Settings *settings, const Settings *fresh);

static inline uint64_t settings_message_bytes(const Settings *settings)
{
    return settings->inline_bytes + WIRE_ENVELOPE_BYTES;
}

/* A decoded value takes 24 bytes however short its encoding, so values have their own limit. */
static inline uint64_t settings_message_values(const Settings *settings)
{
    return settings->inline_bytes / 16 + WIRE_ENVELOPE_BYTES;
}
