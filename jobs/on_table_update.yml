# Starts the incremental run when a source table changes. The tables must exist before the deploy.
variables:
  trigger_tables:
    description: The source tables to watch, by their three-part names.
    type: complex
    default:
      - ${var.catalog}.idr_sample.crm
      - ${var.catalog}.idr_sample.web
      - ${var.catalog}.idr_sample.pos

targets:
  dev:
    resources: &triggered
      jobs:
        incremental:
          trigger:
            table_update:
              table_names: ${var.trigger_tables}
              condition: ANY_UPDATED
              min_time_between_triggers_seconds: 600
  prod:
    resources: *triggered
