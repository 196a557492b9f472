"""Java's class data sharing, which saves seconds of every start."""

from pathlib import Path

import pyspark

from idr_spark.config.schema import digest
from idr_spark.local.jars import cache_folder, find_java


def archive_options(jars: list[Path], may_record: bool) -> list[str]:
    """One Java process saves its loaded classes as it ends. Later ones map them, or ignore a bad file."""
    installed = [Path(find_java()).resolve(), Path(pyspark.__file__), *jars]
    archive = (
        cache_folder() / f"classes-{digest([(str(file), file.stat().st_mtime) for file in installed])}.jsa"
    )
    if archive.exists():
        return [f'"-XX:SharedArchiveFile={archive}"', "-XX:+VerifySharedSpaces"]
    if not may_record:
        return []
    for outdated in sorted(archive.parent.glob("classes-*.jsa"), key=lambda file: -file.stat().st_mtime)[2:]:
        outdated.unlink(missing_ok=True)
    return [f'"-XX:ArchiveClassesAtExit={archive}"']
