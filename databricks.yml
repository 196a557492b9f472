# Builds the wheel and deploys the jobs and the dashboard. See docs/databricks.md.
bundle:
  name: idr_spark
  databricks_cli_version: ">= 0.283.0"

include:
  - jobs/jobs.yml
  - jobs/serverless.yml # or jobs/classic.yml
  - jobs/on_schedule.yml # or jobs/on_table_update.yml
  - jobs/dashboard.yml # needs a SQL warehouse; may be left out

artifacts:
  idr_spark:
    type: whl
    path: .
    build: uv build --wheel

sync:
  exclude:
    - "**/*.lvdash.json" # a synced copy would be a second dashboard
    - tests/**
    - benchmarks/**

variables:
  catalog:
    description: The catalog of the workspace's three schemas, and of sources with two-part names.
    default: main
  workspace:
    description: The schemas are NAME_meta, NAME_work and NAME_out.
    default: idr
  config_path:
    description: The YAML file, or folder of CSV files, that the setup job applies.
    default: ${workspace.file_path}/conf/idr.yml
  notify:
    description: Who is emailed when a job fails.
    default: ${workspace.current_user.userName}
  timezone:
    description: The time zone of the schedules.
    default: UTC
  maintenance_cron:
    description: When logs expire and tables are compacted, in Quartz syntax.
    default: 0 30 3 * * ?
  metrics_schedule:
    description: UNPAUSED exports metrics every half hour.
    default: PAUSED
  metrics_provider:
    description: stdout, webhook, pushgateway or datadog.
    default: stdout
  metrics_url:
    description: Where metrics go. Give a URL that holds a secret as secrets/SCOPE/KEY.
    default: ""
  datadog_api_key:
    description: A reference, secrets/SCOPE/KEY, and never the key itself.
    default: ""

targets:
  dev:
    default: true
    mode: development # names get a prefix, and schedules are paused
    presets:
      artifacts_dynamic_version: true # or compute would keep an older wheel of the same version
    variables:
      workspace: idr_dev
  prod:
    mode: production
    presets:
      artifacts_dynamic_version: true
    workspace:
      root_path: /Workspace/Users/${workspace.current_user.userName}/.bundle/${bundle.name}/${bundle.target}
