/* File-system chores. Failures leave their cause in errno. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "proto/error.h"

typedef struct {
    char chars[PATH_MAX];
} Path;

bool path_format(Path *path, const char *format, ...) PRINTF_LIKE(2, 3);
/* Creates the folder and any missing parents with this mode. */
bool folder_create(const char *path, mode_t mode);
/* Removes as much as it can, and follows no symbolic link. */
void folder_remove(const char *path);
/* What the files in the folder and below it take on their disk. */
uint64_t folder_bytes(const char *path);
/* The bytes that can be written on the disk of this open file or folder. None if it has been
 * deleted, or the disk is read-only or out of inodes. */
uint64_t folder_room(int fd);
/* Whether the folder that this descriptor has open has been removed. False for -1. */
bool folder_is_deleted(int fd);
/* Opens, and if need be creates, an empty file that holds one lock for each number. */
int lock_file_open(const char *path);
/* Waits until no other process or thread has this key, and keeps it until `fd` is closed. On a file
 * system without locks, it returns at once. */
void lock_file_take(int fd, uint64_t key);
/* Closes a descriptor unless it is -1, and leaves -1 behind. */
void descriptor_close(int *fd);
