/* A limit is enforced or refused. Each attempt to pass one is small enough to do no harm if not. */
#include "cli/check/trial.h"

static void little_memory(struct trial *t)
{
    t->opts.memory_bytes = 64 * SL_MIB;
}

static void memory(struct trial *t)
{
    trial_exec(t, (sl_exec_opts){.shell = "exit 137"});
    expect_exit(t, 137);
    trial_exec(t, (sl_exec_opts){
                      .shell = "echo hi; x=0123456789abcdef; i=0;"
                               " while [ $i -lt 25 ]; do x=$x$x; i=$((i + 1)); done; sleep 10",
                  });
    expect_ending(t, SL_ENDED_OUT_OF_MEMORY);
    expect_stdout(t, BYTES("hi\n"));
}

static void few_processes(struct trial *t)
{
    t->opts.processes = 100;
}

static void processes(struct trial *t)
{
    expect_shell(t, "i=0; while [ $i -lt 500 ]; do (true &); i=$((i + 1)); done; echo $(echo ok)",
                 "ok\n");
    trial_exec(t, (sl_exec_opts){
                      .shell = "echo hi; i=0; while [ $i -lt 150 ]; do sleep 600 & i=$((i + 1));"
                               " done; echo 150 processes started",
                      .timeout_ms = 5000, /* some shells keep trying to fork */
                  });
    expect_stdout(t, BYTES("hi\n"));
}

static void small_disk(struct trial *t)
{
    t->opts.disk_bytes = 16 * SL_MIB;
}

static void disk(struct trial *t)
{
    expect_shell(t, "head -c 64000000 /dev/zero >big && echo 64 MB were written; rm big", "");
    expect_shell(t, "head -c 1000000 /dev/zero >small", "");
    if (trial_going(t))
        expect_status(t,
                      sl_file_write(t->box, "big", trial_noise(t, 32 * SL_MIB), NULL,
                                    step_deadline(), &t->call),
                      SL_EFILE_NO_SPACE);
}

static void cpu_time(struct trial *t)
{
    trial_exec(t, (sl_exec_opts){.shell = "sleep 0.6", .cpu_time_ms = 300});
    expect_exit(t, 0);
    trial_exec(t, (sl_exec_opts){
                      .shell = "(while :; do :; done) & echo $! >pid; wait",
                      .cpu_time_ms = 300,
                      .timeout_ms = 30 * 1000,
                  });
    expect_ending(t, SL_ENDED_CPU_TIME);
    expect_gone(t, "pid");
}

static void expect_refused(struct trial *t, sl_capability capability, const sl_sandbox_opts *opts)
{
    if (sl_provider_describe(t->provider)->capabilities & (uint64_t)capability)
        return;
    expect(t, sl_sandbox_check(t->provider, opts, &t->call) == SL_EUNSUPPORTED,
           "the provider lacks `%s`, so asking for it must be refused",
           sl_capability_name(capability));
}

/* The options that no other check asks for. Nothing is started. */
static void other_options(struct trial *t)
{
    const size_t size = sizeof(sl_sandbox_opts);
    const sl_mount mount = {"/usr", "/mnt"};
    const struct {
        sl_capability capability;
        sl_sandbox_opts opts;
    } asks[] = {
        {SL_CAN_IMAGE, {size, .image = "sandloop-check"}},
        {SL_CAN_DOCKERFILE, {size, .dockerfile = "Dockerfile"}},
        {SL_CAN_ROOTFS, {size, .rootfs = "/usr"}},
        {SL_CAN_RUNTIME, {size, .runtime = "runsc"}},
        {SL_CAN_MOUNTS, {size, .mounts = &mount, .mount_count = 1}},
        {SL_CAN_LIMIT_CPUS, {size, .cpus = 1}},
        {SL_CAN_BLOCK_NETWORK, {size, .network = SL_NETWORK_NONE}},
        {SL_CAN_ALLOW_HOSTS,
         {size, .network = SL_NETWORK_ALLOW, .allow_hosts = WORDS("a.invalid")}},
    };
    sl_sandbox_opts unknown = t->opts;

    for (size_t i = 0; i < SL_COUNT(asks); i++)
        expect_refused(t, asks[i].capability, &asks[i].opts);
    unknown.options = WORDS("sandloop-no-such-option=1");
    expect(t, sl_sandbox_check(t->provider, &unknown, &t->call) != SL_OK,
           "an option that the provider does not know was ignored");
}

const struct check limit_checks[] = {
    {"limit.memory", "filling 512 MiB of 64 is out of memory", memory, SL_CAN_LIMIT_MEMORY,
     little_memory},
    {"limit.processes", "live processes count, and dead ones do not", processes,
     SL_CAN_LIMIT_PROCESSES, few_processes},
    {"limit.disk", "a full disk fails the write, not the sandbox", disk, SL_CAN_LIMIT_DISK,
     small_disk},
    {"limit.cpu-time", "a child's work counts, and waiting does not", cpu_time,
     SL_CAN_LIMIT_CPU_TIME},
    {"limit.refusals", "no option is ignored", other_options},
    {0},
};
