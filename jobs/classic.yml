# Runs every job on a job cluster of its own. A target's tasks are merged into the job's by task_key.
variables:
  spark_version:
    description: Databricks Runtime 17.3 LTS or later.
    default: 17.3.x-scala2.13
  node_type:
    description: The default is one of AWS. Try Standard_E4ds_v5 on Azure, n2-highmem-4 on Google Cloud.
    default: r6id.xlarge
  workers:
    description: A fixed number, because a worker that is scaled away takes a run's scratch with it.
    default: 2

targets:
  dev:
    resources: &on_classic
      jobs:
        setup: &compute
          job_clusters: &clusters
            - job_cluster_key: idr
              new_cluster:
                spark_version: ${var.spark_version}
                node_type_id: ${var.node_type}
                num_workers: ${var.workers}
                data_security_mode: SINGLE_USER
          tasks:
            - task_key: main
              job_cluster_key: idr
              libraries:
                - whl: ../dist/*.whl
        modeling: *compute
        incremental: *compute
        full: *compute
        maintenance: *compute
        export_metrics:
          job_clusters: *clusters
          tasks:
            - task_key: main
              job_cluster_key: idr
              libraries:
                - whl: ../dist/*.whl
                - pypi: {package: prometheus-client}
                - pypi: {package: datadog-api-client}
  prod:
    resources: *on_classic
