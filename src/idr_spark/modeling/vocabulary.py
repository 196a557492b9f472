"""Words and patterns that cleaning knows about."""

PLACEHOLDERS = [
    *["n/a", "n.a.", "#n/a", "null", "(null)", "\\n", "none", "nil", "unknown", "undefined", "missing"],
    *["not available", "not provided", "not known", "no name", "test", "tbd", "xxx", "unbekannt"],
    *["desconocido", "inconnu"],
]
PLACEHOLDER_EMAIL = r"^(test|none|null|na|n/a|no|unknown|no-?e?mail|no-?reply|x+)(@|$)"

# Letters that Unicode does not decompose into a base and an accent.
LETTERS = {"ß": "ss", "ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i", "ς": "σ"}

TITLES = ["", "mr", "mrs", "ms", "miss", "mx", "dr", "prof", "sir", "herr", "frau", "mme", "mlle", "sra"]

LEGAL_FORMS = [
    *["", "the", "and", "inc", "incorporated", "corp", "corporation", "co", "company", "llc", "llp", "lp"],
    *["ltd", "limited", "plc", "pty", "pvt", "gmbh", "ag", "kg", "ug", "sa", "sas", "sarl", "srl", "spa"],
    *["sl", "bv", "nv", "ab", "oy", "ltda", "ооо", "оао", "зао"],
]

STREET_WORDS = {
    **{"street": "st", "road": "rd", "avenue": "ave", "av": "ave", "avenida": "ave", "drive": "dr"},
    **{"lane": "ln", "boulevard": "blvd", "bd": "blvd", "court": "ct", "place": "pl", "square": "sq"},
    **{"crescent": "cres", "terrace": "ter", "highway": "hwy", "parkway": "pkwy", "circle": "cir"},
    **{"apartment": "apt", "suite": "ste", "north": "n", "south": "s", "east": "e", "west": "w"},
    **{"calle": "c", "улица": "ул"},
}

MONTHS = [
    *["jan|ene|gen", "feb|fev", "mar|mrz", "apr|avr|abr", "may|mai|mag|mei", "jun|juin|giu", "jul|juil|lug"],
    *["aug|aou|ago", "sep|set", "oct|okt|ott|out", "nov", "dec|dez|dic"],
]

# yyyymmdd with a day that its month has, or a year alone.
CALENDAR_DATE = r"^\d{4}((0[1-9]|1[0-2])(0[1-9]|[12]\d)|(0[13-9]|1[0-2])30|(0[13578]|1[02])31)?$"
