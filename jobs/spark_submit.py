"""For spark-submit, which wants a file: `spark-submit jobs/spark_submit.py --task=run --config=idr.yml`."""

from idr_spark.databricks.job import main

if __name__ == "__main__":
    main()
