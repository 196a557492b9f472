"""Says what went wrong in Spark in one line, without a Java stack or the data that caused it."""

import re

from pyspark.errors import AnalysisException

from idr_spark.errors import LIMIT_MARK, IdrError

# Spark's own messages for these quote the value or the row.
CAUSES = {
    "No space left on device": "the disk is full",
    "Disk quota exceeded": "the disk is full",
    "File too large": "a file could not grow any further",
    "Read-only file system": "the file system is read-only",
    "Permission denied": "a file or folder is not accessible to this user (permission denied)",
    "Mkdirs failed": "a folder could not be created; check its permissions",
    "OutOfMemoryError": "Spark ran out of memory",
    "MALFORMED_RECORD_IN_PARSING": (
        "a row of a source file does not fit its header, or is not valid JSON; "
        "mend it, or set the source's `options` (sep, quote, escape, multiLine)"
    ),
    "CSV header does not conform": "the CSV files of one source must have the same columns in the same order",
    "CAST_INVALID_INPUT": "an expression met a value that it cannot cast; use try_cast",
    "INVALID_FORMAT.MISMATCH_INPUT": "an expression met a number that does not fit its format; use try_to_number",
    "CANNOT_PARSE_TIMESTAMP": "an expression met a date that does not fit its format; use try_to_timestamp",
    "FILE_NOT_EXIST": "a file was removed while it was being read; run again",
    "CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND": "a worker was lost with its scratch; set `settings.scratch: tables`",
}


def describe(error: BaseException) -> str:
    text = str(error)
    if isinstance(error, IdrError):
        return text
    if isinstance(error, KeyboardInterrupt):
        return "interrupted"
    if limit := re.search(rf"(?:Error: |Exception: |_EXCEPTION\] ){LIMIT_MARK}([^.\n]*)", text):
        return limit[1]
    if isinstance(error, AnalysisException):
        return first_sentences(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror.lower() if error.strerror else 'cannot be used'}"
    if denied := re.search(r"java\.io\.\w+Exception: (/.+) \(Permission denied\)", text):
        return f"{denied[1]}: permission denied"
    if cause := next((said for sign, said in CAUSES.items() if sign in text), None):
        return cause
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    # Only where a message starts, since what follows may quote a value that looks like a name.
    conditions = re.findall(
        r"(?:\A|^(?:: |Caused by: )org\.apache\.spark\.[\w.]+: )\[([A-Z][A-Z_.0-9]+)\] .*SQLSTATE", text, re.M
    )
    names = conditions or re.findall(
        r"^(?:: |Caused by: )(?:[a-z]\w*\.)+(\w+(?:Exception|Error))\b", text, re.M
    )
    return ", ".join(dict.fromkeys([type(error).__name__, *names[-3:]]))


def first_sentences(error: BaseException) -> str:
    """Spark's message without the query plan and stack that follow it."""
    message = re.split(r"SQLSTATE|; line \d|;?\n", str(error).strip())[0]
    return re.sub(r"^\[[A-Z_.0-9]+\] ", "", message).strip()


def is_write_conflict(error: BaseException) -> bool:
    return bool(re.search(r"DELTA_CONCURRENT|Concurrent\w+Exception|(Metadata|Protocol)Changed", str(error)))
