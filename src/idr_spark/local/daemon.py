"""Starts Spark's Python workers from the installed pyspark.

Spark puts a zip of it first on their path. Python compiles that anew in each process and lists it again for
each task, which costs a second and a tenth of one.
"""

import sys

if __name__ == "__main__":
    sys.path[:] = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    sys.path_importer_cache.clear()
    from pyspark.daemon import manager

    manager()
