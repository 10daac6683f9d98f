/* The commands. To add one, define it in a file of its own and list it here and in commands.c. */
#ifndef SL_CLI_COMMANDS_H
#define SL_CLI_COMMANDS_H

#include "cli/args.h"

extern const struct sl__subcommand sl__run_command;
extern const struct sl__subcommand sl__report_command;
extern const struct sl__subcommand sl__compare_command;
extern const struct sl__subcommand sl__exec_command;
extern const struct sl__subcommand sl__agent_command;
extern const struct sl__subcommand sl__bench_command;
extern const struct sl__subcommand sl__list_command;
extern const struct sl__subcommand sl__gc_command;
extern const struct sl__subcommand sl__kept_list_command;
extern const struct sl__subcommand sl__kept_enter_command;
extern const struct sl__subcommand sl__kept_diff_command;
extern const struct sl__subcommand sl__kept_history_command;
extern const struct sl__subcommand sl__kept_stop_command;
extern const struct sl__subcommand sl__config_command;
extern const struct sl__subcommand sl__provider_list_command;
extern const struct sl__subcommand sl__provider_doctor_command;
extern const struct sl__subcommand sl__provider_check_command;
extern const struct sl__subcommand sl__provider_install_command;
extern const struct sl__subcommand sl__provider_update_command;
extern const struct sl__subcommand sl__provider_remove_command;
extern const struct sl__subcommand sl__template_list_command;
extern const struct sl__subcommand sl__template_show_command;
extern const struct sl__subcommand sl__template_build_command;
extern const struct sl__subcommand sl__explain_command;

/* In the order of the help. It ends with NULL. */
extern const struct sl__subcommand *const sl__commands[];

#endif
