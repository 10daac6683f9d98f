#include "cli/commands.h"

const struct sl__subcommand *const sl__commands[] = {
    &sl__run_command,
    &sl__exec_command,
    &sl__agent_command,
    &sl__bench_command,
    &sl__list_command,
    &sl__gc_command,
    &sl__kept_list_command,
    &sl__kept_enter_command,
    &sl__kept_diff_command,
    &sl__kept_history_command,
    &sl__kept_stop_command,
    &sl__config_command,
    &sl__provider_list_command,
    &sl__provider_doctor_command,
    &sl__provider_check_command,
    &sl__template_list_command,
    &sl__template_show_command,
    &sl__template_build_command,
    &sl__explain_command,
    NULL,
};
