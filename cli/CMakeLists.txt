sl_layer(cli
    SOURCES args.c cli.c commands.c console.c exec.c explain.c help.c options.c
            provider_check.c provider_doctor.c provider_list.c run.c spout.c
            bench.c census.c config.c gc.c list.c picks.c table.c
            bench/json.c bench/measure.c bench/stats.c bench/tables.c
            check/commands.c check/endings.c check/files.c check/limits.c check/output.c
            check/trial.c
            template.c
    USES sl_net sl_providers sl_sweep)

add_executable(sandloop main.c)
target_link_libraries(sandloop PRIVATE sl_cli)
set_target_properties(sandloop PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
