sl_layer(sweep
    SOURCES attempt.c check.c data.c fence.c folder.c guess.c job.c journal.c keys.c manifest.c
            mask.c match.c overrides.c plan.c record.c rows.c run.c sandbox_keys.c score.c step.c summary.c
            template.c tree_digest.c verdict.c
            agents.c recipe_file.c recipe_keys.c
    USES sl_formats sl_providers)
