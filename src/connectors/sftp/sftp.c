/* connectors/sftp/sftp.c: the file formats over an SFTP server. */
#include "connectors/sftp/sftp.h"

#include "connectors/files/files.h"
#include "connectors/sftp/store.h"
#include "connectors/text_contract.h"

static const Option connection_options[] = {
    {FIELD(SftpConfig, host), .required = true, .doc = "The server's name or address."},
    {FIELD(SftpConfig, port), .fallback = "22", .min = 1, .max = 65535, .doc = "Its SSH port."},
    {FIELD(SftpConfig, username), .required = true, .doc = "The user to log in as."},
    {FIELD(SftpConfig, password), .secret = true, .doc = "Give this or `private_key_path`."},
    {FIELD(SftpConfig, private_key_path),
     .doc = "The file of a private key: absolute, or relative to the project."},
    {FIELD(SftpConfig, private_key_passphrase), .secret = true, .doc = "If that key has one."},
    {FIELD(SftpConfig, host_key_fingerprint),
     .doc = "The server's key, as in `SHA256:<base64>`, or a list of keys to accept. Without it, "
            "any server is trusted."},
    {FIELD(SftpConfig, root),
     .doc = "The folder that is put before every path, and that no path may leave. Without it, a "
            "relative path starts where the server puts the user."},
    {FIELD(SftpConfig, connect_timeout_seconds), .fallback = "30", .min = 1, .max = 3600,
     .doc = "How long to wait for each answer until the login is complete."},
    {FIELD(SftpConfig, timeout_seconds), .fallback = "120", .min = 1, .max = 3600,
     .doc = "How long the server may then stay silent before the connection counts as broken."},
    {0},
};

static void check_connection(Arena *a, Diag *diag, const Doc *block, Loc at, void *connection) {
    const SftpConfig *config = connection;
    if (!config->password == !config->private_key_path)
        err_hint(diag_error(diag, E_OPTION, at,
                            "sftp needs exactly one of \"password\" and \"private_key_path\""),
                 config->password ? "remove one" : "add one");
    if (config->private_key_passphrase && !config->private_key_path)
        err_hint(diag_error(diag, E_OPTION, file_option_at(block, "private_key_passphrase", at),
                            "\"private_key_passphrase\" has no key to unlock"),
                 "remove it, or set `private_key_path`");
    FOR_EACH (written, config->host_key_fingerprint)
        if (!sftp_fingerprint_digest(a, *written))
            err_hint(diag_error(diag, E_OPTION, file_option_at(block, "host_key_fingerprint", at),
                                "\"host_key_fingerprint\" is not a SHA-256 fingerprint"),
                     "write SHA256: and 43 characters of base64, as `ssh-keygen -lf` prints it");
    if (!config->host_key_fingerprint.len)
        err_hint(
            diag_warning(diag, W_AUTH_IN_CLEAR, at,
                         "sftp accepts any host key, so another machine could pose as the server"),
            "set `host_key_fingerprint`; `pz validate --connect` shows the server's");
}

static void check_read(Diag *diag, const void *connection, const ReadSpec *spec) {
    files_check_read(diag, spec, ((const SftpConfig *)connection)->root != NULL);
    text_contract_check_files(diag, spec, false);
}

static void check_write(Diag *diag, const void *connection, const WriteSpec *spec) {
    files_check_write(diag, spec, ((const SftpConfig *)connection)->root != NULL);
}

static Err *open_link(const LinkEnv *env, const void *connection, Link **out) {
    *out = files_open(env, store_open_sftp(env, connection));
    return NULL;
}

const Connector sftp_connector = {
    .name = "sftp",
    .summary = "Files on an SFTP server",
    .caps = FILES_CAPS | CAP_RATE_LIMIT,
    .connection_options = {connection_options, sizeof(SftpConfig)},
    .read_options = {file_read_options, sizeof(FileReadOptions)},
    .write_options = {file_write_options, sizeof(FileWriteOptions)},
    .check_connection = check_connection,
    .check_read = check_read,
    .check_write = check_write,
    .open = open_link,
    .close = files_close,
    .probe = files_probe,
    .read = files_read,
    .write = files_write,
    .commit = files_commit,
    .has_commit = files_has_commit,
};
