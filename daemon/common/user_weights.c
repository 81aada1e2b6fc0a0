#include "daemon/common/user_weights.h"

#include <pwd.h>
#include <string.h>

#include "daemon/common/files.h"
#include "daemon/common/quantity.h"

static bool parse_user(const char *text, uint64_t *uid, Error *error)
{
    const struct passwd *entry = getpwnam(text);
    if (entry)
        *uid = entry->pw_uid;
    return entry || (quantity_parse_count(text, uid, error) && *uid < (uid_t)-1) ||
           error_set(error, ERROR_NOT_FOUND, "has %s, which is not the name or number of a user",
                     text_quote(text_of(text)).chars);
}

static bool add_pair(char *pair, UserWeights *weights, Error *error)
{
    pair += strspn(pair, " ");
    char *colon = strrchr(pair, ':');
    uint64_t uid, weight;
    if (!colon || !quantity_parse_count(colon + 1, &weight, error) || weight < 1 ||
        weight > USER_WEIGHT_HIGHEST)
        return error_set(error, ERROR_INVALID_ARGUMENT,
                         "must be USER:WEIGHT with a weight from 1 to %d, as in alice:3, not %s",
                         USER_WEIGHT_HIGHEST, text_quote(text_of(pair)).chars);
    *colon = '\0';
    if (!parse_user(pair, &uid, error))
        return false;

    uint32_t at = 0;
    while (at < weights->count && weights->users[at].uid != uid)
        at++;
    if (at == USER_WEIGHTS_MAX)
        return error_set(error, ERROR_TOO_LARGE, "names more than %d users", USER_WEIGHTS_MAX);
    weights->count += at == weights->count;
    weights->users[at].uid = (uint32_t)uid;
    weights->users[at].weight = (uint32_t)weight;
    return true;
}

bool user_weights_parse(const char *text, UserWeights *weights, Error *error)
{
    if (text_is_ignoring_case(text_of(text), "none")) {
        memset(weights, 0, sizeof *weights);
        return true;
    }
    Path copy;
    if (!path_format(&copy, "%s", text))
        return error_set(error, ERROR_TOO_LARGE, "is longer than %d bytes", PATH_MAX - 1);
    for (char *rest = copy.chars; rest;)
        if (!add_pair(strsep(&rest, ","), weights, error))
            return false;
    return true;
}

uint32_t user_weights_find(const UserWeights *weights, uint32_t uid)
{
    for (uint32_t i = 0; i < weights->count; i++)
        if (weights->users[i].uid == uid)
            return weights->users[i].weight;
    return 1;
}
