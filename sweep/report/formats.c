#include "sweep/report/formats.h"

#include "formats/host_file.h"
#include "runtime/error.h"
#include "runtime/task.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

struct output {
    const char *path;
    const struct sl__report *report;
    struct sl__draft draft;
};

static bool is_file(const char *path, const struct stat *file)
{
    struct stat info;

    return path && stat(path, &info) == 0 && info.st_dev == file->st_dev &&
           info.st_ino == file->st_ino;
}

static bool belongs_to(const struct sl__stored *run, const struct stat *file)
{
    static const char *const names[] = {SL_MANIFEST_FILE, SL_PLAN_FILE, SL_JOURNAL_FILE,
                                        SL_SUMMARY_FILE};
    char path[PATH_MAX];

    for (size_t i = 0; i < SL_COUNT(names); i++) {
        snprintf(path, sizeof path, "%s/%s", run->path, names[i]);
        if (is_file(path, file))
            return true;
    }
    for (size_t i = 0; i < run->variant_count; i++) {
        if (is_file(sl__stored_input(run, i, "inputs", "tasks"), file) ||
            is_file(sl__stored_input(run, i, "inputs", "samples"), file))
            return true;
    }
    return false;
}

static bool is_source(const char *path, const struct sl__report *report)
{
    struct stat file;

    if (stat(path, &file) < 0 || !S_ISREG(file.st_mode))
        return false;
    for (size_t i = 0; i < report->merged->folder_count; i++) {
        if (belongs_to(&report->merged->folders[i], &file))
            return true;
    }
    return is_file(report->samples, &file);
}

static sl_status open_output(void *context, sl_error *err)
{
    struct output *output = context;

    if (!is_source(output->path, output->report))
        return sl__draft_open(&output->draft, output->path, err);
    sl_fail(err, SL_EINVAL, "%s belongs to the run, and would be overwritten", output->path);
    sl__error_suggest(err, "Name another file.");
    return SL_EINVAL;
}

static sl_status finish_output(void *draft, sl_error *err)
{
    return sl__draft_finish(draft, err);
}

static void close_output(void *draft)
{
    sl__draft_close(draft);
}

sl_status sl__report_write(const char *path, sl__report_format *format,
                           const struct sl__report *report, sl_error *err)
{
    struct output output = {path, report};
    sl_status rc = sl__offload_step(open_output, &output, err);

    if (rc == SL_OK)
        rc = format(&output.draft, report, err);
    if (rc == SL_OK)
        rc = sl__offload_step(finish_output, &output.draft, err);
    sl__offload(close_output, &output.draft);
    return rc;
}
