/* A Landlock ruleset: everything that this Linux can forbid is forbidden unless allowed here. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    GRANT_LIST,   /* the names in folders */
    GRANT_READ,   /* and files, and running them */
    GRANT_DEVICE, /* reading, writing and ioctl, on what exists */
    GRANT_WRITE,  /* reading, and making, changing and removing plain files and folders */
    GRANT_ALL,    /* all of these */
} Grant;

typedef struct {
    int fd;
    uint32_t version; /* of Landlock's ABI; 0 if there is no usable one */
    uint64_t handled;
    int failure; /* the errno of a rule that was lost */
} Ruleset;

/* These leave the cause of a failure in errno. */
bool ruleset_init(Ruleset *ruleset);
/* Covers a file, or a folder and all beneath it. Skips a path that is missing or out of reach. */
void ruleset_allow(Ruleset *ruleset, const char *path, Grant grant);
/* Binds the calling thread and its descendants, and frees the ruleset. */
bool ruleset_enforce(Ruleset *ruleset);
