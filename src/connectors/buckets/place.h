/* connectors/buckets/place.h: a `root` that is a folder or a bucket's URL, as a Store. */
#pragma once

#include "connectors/buckets/cloud.h"

/* clang-format off */
#define PLACE_LOGIN_OPTIONS \
    {FIELD_NAMED(BucketConfig, access_key, "access_key_id"), \
     .doc = "For S3. Without it, the machine's AWS credentials are used."}, \
    {FIELD_NAMED(BucketConfig, secret_key, "secret_access_key"), .secret = true, \
     .doc = "The secret of that key."}, \
    S3_SERVER_OPTIONS, \
    {FIELD(BucketConfig, key_file), \
     .doc = "For `gs://`: the file of a service account's JSON key. Without a key, the machine's " \
            "Google credentials are used."}, \
    {FIELD(BucketConfig, key_json), .secret = true, .doc = "The text of such a file."}, \
    AZURE_LOGIN_OPTIONS, \
    {FIELD(BucketConfig, endpoint), .doc = "A server other than the cloud's own."}, \
    BUCKET_TIMEOUT_OPTION
/* clang-format on */

/* `path` may be NULL. It stands alone if it is absolute or a URL, and else lies under `root`. */
MUST_USE Err *place_check(const BucketConfig *config, const char *path);

/* Of a place that has passed. */
bool place_is_folder(const BucketConfig *config, const char *path);

/* Without a `path`, the place is the folder `name` under `root`. */
MUST_USE Err *place_open(const LinkEnv *env, const BucketConfig *config, const char *name,
                         const char *path, Store **out);
