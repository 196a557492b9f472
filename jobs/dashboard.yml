variables:
  warehouse_id:
    description: The SQL warehouse that runs the dashboard's queries.
    lookup:
      warehouse: Serverless Starter Warehouse

resources:
  dashboards:
    health:
      display_name: ${var.workspace} identity resolution
      file_path: health.lvdash.json
      warehouse_id: ${var.warehouse_id}
      dataset_catalog: ${var.catalog}
      dataset_schema: ${var.workspace}_out
