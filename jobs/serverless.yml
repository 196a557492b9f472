# Runs every job on serverless compute. A target's tasks are merged into the job's by task_key.
variables:
  environment_version:
    description: The serverless environment, 4 or later.
    default: "4"

targets:
  dev:
    resources: &on_serverless
      jobs:
        setup: &compute
          environments:
            - environment_key: idr
              spec:
                environment_version: ${var.environment_version}
                dependencies: [../dist/*.whl]
          tasks: &tasks
            - task_key: main
              environment_key: idr
              disable_auto_optimization: true # or serverless adds retries of its own
        modeling: *compute
        incremental: *compute
        full: *compute
        maintenance: *compute
        export_metrics:
          environments:
            - environment_key: idr
              spec:
                environment_version: ${var.environment_version}
                dependencies: [../dist/*.whl, prometheus-client, datadog-api-client]
          tasks: *tasks
  prod:
    resources: *on_serverless
