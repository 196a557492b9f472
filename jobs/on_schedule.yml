# Starts the incremental run by the clock.
variables:
  incremental_cron:
    description: When the incremental run starts, in Quartz syntax. The default is every hour.
    default: 0 0 * * * ?

targets:
  dev:
    resources: &scheduled
      jobs:
        incremental:
          schedule:
            quartz_cron_expression: ${var.incremental_cron}
            timezone_id: ${var.timezone}
  prod:
    resources: *scheduled
