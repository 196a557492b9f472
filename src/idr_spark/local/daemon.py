"""Starts Spark's Python workers from the installed pyspark.

Spark puts a zip of it first on their path. Python would compile that anew in each process, and list it again
for each task.
"""

import sys

if __name__ == "__main__":
    sys.path[:] = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    sys.path_importer_cache.clear()
    from pyspark.daemon import manager

    manager()
