#include "formats/input.h"

#include "formats/host_file.h"
#include "runtime/buffer.h"
#include "runtime/error.h"
#include "runtime/task.h"

#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BLOCK = 64 * 1024,
    PIPE_PATIENCE_MS = 50, /* how long a silent pipe can put off cancellation */
};

struct sl__input {
    const char *path;
    sl_status bad_input;
    int file;
    int pipe; /* until all of it is in `file` */
    uint64_t size;

    struct archive *archive;
    uint64_t offset;
    bool ended;
    sl_error failure; /* of a read that libarchive asked for */

    bool skips_digest;
    struct sl__digest digest;    /* of each block, when it is first read */
    struct sl__buffer checksums; /* of the same, as uint64_t */
    char stored[BLOCK];
    char plain[BLOCK];
};

static sl_status refuse_errno(struct sl__input *input, int errnum, sl_error *err)
{
    sl__fail_errno(err, input->bad_input, errnum, "cannot read %s", input->path);
    sl__error_suggest(err, "Check the path. In a job it starts at the job file's folder, and in a "
                           "flag at the current one.");
    return input->bad_input;
}

static sl_status refuse_spool(struct sl__input *input, int errnum, sl_error *err)
{
    sl__fail_errno(err, SL_ESYSTEM, errnum, "keep the pipe %s in a temporary file", input->path);
    sl__error_suggest(err, "Set TMPDIR to a folder with room, or give a file instead of a pipe.");
    return SL_ESYSTEM;
}

static sl_status open_spool(struct sl__input *input, sl_error *err)
{
    input->pipe = input->file;
    input->file = sl__nameless_file();
    return input->file < 0 ? refuse_spool(input, errno, err) : SL_OK;
}

static sl_status open_file(void *context, sl_error *err)
{
    struct sl__input *input = context;
    struct stat info;

    input->file = open(input->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (input->file < 0 || fstat(input->file, &info) < 0)
        return refuse_errno(input, errno, err);
    if (S_ISFIFO(info.st_mode))
        return open_spool(input, err);
    if (S_ISDIR(info.st_mode))
        return refuse_errno(input, EISDIR, err);
    if (!S_ISREG(info.st_mode))
        return sl_fail(err, input->bad_input, "%s is neither a file nor a pipe", input->path);
    input->size = (uint64_t)info.st_size;
    return SL_OK;
}

static sl_status spool_block(void *context, sl_error *err)
{
    struct sl__input *input = context;

    if (poll(&(struct pollfd){.fd = input->pipe, .events = POLLIN}, 1, PIPE_PATIENCE_MS) <= 0)
        return SL_OK;

    ssize_t got = read(input->pipe, input->stored, BLOCK);
    if (got < 0)
        return errno == EAGAIN || errno == EINTR ? SL_OK : refuse_errno(input, errno, err);
    if (got == 0) {
        close(input->pipe);
        input->pipe = -1;
    }
    input->size += (uint64_t)got;

    int errnum = sl__write_fully(input->file, (sl_bytes){input->stored, (size_t)got});
    return errnum ? refuse_spool(input, errnum, err) : SL_OK;
}

sl_status sl__input_open(struct sl__input **out, const char *path, sl_status bad_input,
                         sl_error *err)
{
    struct sl__input *input = calloc(1, sizeof *input);

    *out = NULL;
    if (!input)
        return sl__no_memory(err);
    input->path = path;
    input->bad_input = bad_input;
    input->file = input->pipe = -1;

    sl_status rc = sl__digest_init(&input->digest, err);
    if (rc == SL_OK)
        rc = sl__offload_step(open_file, input, err);
    while (rc == SL_OK && input->pipe >= 0)
        rc = sl__offload_step(spool_block, input, err);
    if (rc == SL_OK)
        *out = input;
    else
        sl__input_close(input);
    return rc;
}

static sl_status refuse_change(struct sl__input *input, sl_error *err)
{
    sl_fail(err, input->bad_input, "%s changed while it was in use", input->path);
    sl__error_suggest(err, "Leave the file alone until the run ends, or run on a copy.");
    return input->bad_input;
}

/* It has to notice an edit and not an attack, and SHA-256 would cost more than parsing the block.
 */
static uint64_t checksum(const char block[BLOCK])
{
    uint64_t sum = 0;

    for (size_t at = 0; at < BLOCK; at += sizeof sum) {
        uint64_t word;

        memcpy(&word, block + at, sizeof word);
        sum = (sum ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        sum ^= sum >> 32;
    }
    return sum;
}

/* Fill `stored`, and hold it against the first reading. */
static sl_status read_stored(struct sl__input *input, size_t size, sl_error *err)
{
    for (size_t have = 0; have < size;) {
        ssize_t got =
            pread(input->file, input->stored + have, size - have, (off_t)(input->offset + have));

        if (got == 0)
            return refuse_change(input, err);
        if (got < 0 && errno != EINTR)
            return refuse_errno(input, errno, err);
        have += (size_t)SL_MAX(got, 0);
    }
    memset(input->stored + size, 0, BLOCK - size);

    uint64_t sum = checksum(input->stored);
    size_t at = input->offset / BLOCK * sizeof sum;
    input->offset += size;
    if (at < input->checksums.size)
        return memcmp(input->checksums.data + at, &sum, sizeof sum) == 0
                   ? SL_OK
                   : refuse_change(input, err);
    if (!input->skips_digest)
        sl__digest_add(&input->digest, (sl_bytes){input->stored, size});
    return sl__explain(err, sl__buffer_append(&input->checksums, &sum, sizeof sum));
}

static la_ssize_t supply(struct archive *archive SL_UNUSED, void *context, const void **block)
{
    struct sl__input *input = context;
    size_t size = (size_t)SL_MIN((uint64_t)BLOCK, input->size - input->offset);

    *block = input->stored;
    if (size > 0 && read_stored(input, size, &input->failure) != SL_OK)
        return -1;
    return (la_ssize_t)size;
}

static sl_status refuse_archive(struct sl__input *input, sl_error *err)
{
    const char *cause = archive_error_string(input->archive);

    if (input->failure.status != SL_OK)
        return sl__error_copy(err, &input->failure);
    if (archive_errno(input->archive) == ENOMEM)
        return sl__no_memory(err);
    sl_fail(err, input->bad_input, "cannot decompress %s: %s", input->path,
            cause ? cause : "it is cut short or damaged");
    sl__error_suggest(err, "Check that the file was copied to its end.");
    return input->bad_input;
}

/* Only the filters that libarchive has built in: for the others it would start a program. */
static sl_status start_archive(struct sl__input *input, sl_error *err)
{
    struct archive_entry *entry;

    input->archive = archive_read_new();
    if (!input->archive)
        return sl__no_memory(err);
    archive_read_support_filter_gzip(input->archive);
    archive_read_support_filter_bzip2(input->archive);
    archive_read_support_filter_xz(input->archive);
    archive_read_support_filter_zstd(input->archive);
    archive_read_support_format_raw(input->archive);
    archive_read_support_format_empty(input->archive);
    if (archive_read_open(input->archive, input, NULL, supply, NULL) != ARCHIVE_OK)
        return refuse_archive(input, err);

    int found = archive_read_next_header(input->archive, &entry);
    input->ended = found == ARCHIVE_EOF;
    return found == ARCHIVE_OK || input->ended ? SL_OK : refuse_archive(input, err);
}

struct step {
    struct sl__input *input;
    sl__block_fn fn;
    void *context;
};

static sl_status read_block(void *context, sl_error *err)
{
    struct step *step = context;
    struct sl__input *input = step->input;
    sl_status rc = input->archive ? SL_OK : start_archive(input, err);

    if (rc != SL_OK)
        return rc;

    la_ssize_t got = input->ended ? 0 : archive_read_data(input->archive, input->plain, BLOCK);
    if (got < 0 || input->failure.status != SL_OK)
        return refuse_archive(input, err);
    input->ended = got == 0;
    return step->fn(step->context, (sl_bytes){input->plain, (size_t)got}, err);
}

sl_status sl__input_next(struct sl__input *input, sl__block_fn fn, void *context, sl_error *err)
{
    return sl__offload_step(read_block, &(struct step){input, fn, context}, err);
}

bool sl__input_ended(const struct sl__input *input)
{
    return input->ended;
}

void sl__input_skip_digest(struct sl__input *input)
{
    input->skips_digest = true;
}

struct sl__sha256 sl__input_digest(struct sl__input *input)
{
    return sl__digest_value(&input->digest);
}

void sl__input_rewind(struct sl__input *input)
{
    archive_read_free(input->archive);
    input->archive = NULL;
    input->offset = 0;
    input->ended = false;
}

static void close_files(void *context)
{
    struct sl__input *input = context;

    if (input->pipe >= 0)
        close(input->pipe);
    if (input->file >= 0)
        close(input->file);
}

void sl__input_close(struct sl__input *input)
{
    if (!input)
        return;
    sl__offload(close_files, input); /* this is when a temporary file's blocks are freed */
    archive_read_free(input->archive);
    sl__digest_free(&input->digest);
    sl__buffer_free(&input->checksums);
    free(input);
}
