import sys

from idr_spark.cli.main import main

sys.exit(main())
