# What each job does. Its compute comes from serverless.yml or classic.yml.
# `idr submit` and `idr status --jobs` find the jobs by their idr_ tags.
resources:
  jobs:
    setup:
      name: ${var.workspace} setup
      description: Validates the configuration, creates what is missing and stores it.
      tags: &tags
        idr_job: setup
        idr_workspace: ${var.workspace}
        idr_catalog: ${var.catalog}
        idr_target: ${bundle.target}
      max_concurrent_runs: 1
      queue: {enabled: true}
      email_notifications: &notices
        on_failure: ["${var.notify}"]
        no_alert_for_skipped_runs: true
      parameters:
        - {name: config, default: "${var.config_path}"}
        - {name: replace, default: "false"}
      tasks:
        - &task
          task_key: main
          max_retries: 2
          min_retry_interval_millis: 60000
          python_wheel_task: &wheel
            package_name: idr_spark
            entry_point: idr-job
            named_parameters: &where
              task: setup
              catalog: ${var.catalog}
              workspace: ${var.workspace}

    modeling:
      name: ${var.workspace} modeling
      description: Trains and freezes a model version. The next run uses it, and is FULL.
      tags: {<<: *tags, idr_job: modeling}
      max_concurrent_runs: 1
      queue: {enabled: true}
      email_notifications: *notices
      parameters:
        - {name: config, default: ""}
      tasks:
        - <<: *task
          python_wheel_task:
            <<: *wheel
            named_parameters: {<<: *where, task: modeling}

    incremental:
      name: ${var.workspace} incremental run
      description: Resolves what changed in the sources.
      tags: {<<: *tags, idr_job: incremental}
      max_concurrent_runs: 1
      queue: {enabled: true}
      email_notifications: *notices
      parameters: &run_parameters
        - {name: config, default: ""}
        - {name: dry_run, default: "false"}
        - {name: run_id, default: "job_{{job.run_id}}"}
        - {name: max_iters, default: ""}
        - {name: accept_changes, default: "false"}
        - {name: debug, default: "false"}
      tasks:
        - <<: *task
          python_wheel_task:
            <<: *wheel
            named_parameters: {<<: *where, task: run, run_mode: INCR}

    full:
      name: ${var.workspace} full run
      description: Resolves every record again. Stable IDs last.
      tags: {<<: *tags, idr_job: full}
      max_concurrent_runs: 1
      queue: {enabled: true}
      email_notifications: *notices
      parameters: *run_parameters
      tasks:
        - <<: *task
          python_wheel_task:
            <<: *wheel
            named_parameters: {<<: *where, task: run, run_mode: FULL}

    maintenance:
      name: ${var.workspace} maintenance
      description: Expires old logs, then compacts, clusters and vacuums the tables.
      tags: {<<: *tags, idr_job: maintenance}
      max_concurrent_runs: 1
      queue: {enabled: true}
      email_notifications: *notices
      schedule:
        quartz_cron_expression: ${var.maintenance_cron}
        timezone_id: ${var.timezone}
      tasks:
        - <<: *task
          python_wheel_task:
            <<: *wheel
            named_parameters: {<<: *where, task: maintain}

    # Not a last task of the runs: a job whose last task succeeds counts as a success, and sends no notice.
    export_metrics:
      name: ${var.workspace} metrics export
      description: Sends the metrics that are waiting.
      tags: {<<: *tags, idr_job: export_metrics}
      max_concurrent_runs: 1
      queue: {enabled: true}
      email_notifications: *notices
      schedule:
        quartz_cron_expression: 0 15,45 * * * ?
        timezone_id: ${var.timezone}
        pause_status: ${var.metrics_schedule}
      parameters:
        - {name: provider, default: "${var.metrics_provider}"}
        - {name: url, default: "${var.metrics_url}"}
        - {name: datadog_api_key, default: "${var.datadog_api_key}"}
      tasks:
        - <<: *task
          python_wheel_task:
            <<: *wheel
            named_parameters: {<<: *where, task: export_metrics}
