/* --user-weight: how the device is divided among users who all want it. */
#pragma once

#include "proto/error.h"

#define USER_WEIGHTS_MAX 64
#define USER_WEIGHT_HIGHEST 100

typedef struct {
    uint32_t count;
    struct {
        uint32_t uid, weight;
    } users[USER_WEIGHTS_MAX];
} UserWeights;

/* Adds pairs such as "alice:3,1002:2" to the list, which "none" empties. */
bool user_weights_parse(const char *text, UserWeights *weights, Error *error);
/* 1 for a user who is not listed. */
uint32_t user_weights_find(const UserWeights *weights, uint32_t uid);
