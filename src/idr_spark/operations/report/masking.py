"""Stands numbers in for personal values. They hold within one page and say nothing about the value."""


class Mask:
    def __init__(self, show_values: bool) -> None:
        self.show_values = show_values
        self._keys: dict[str, int] = {}
        self._values: dict[str, int] = {}

    def key(self, entity_key: str) -> str:
        """A source's key may be an email address, so only the source's name is kept."""
        if self.show_values:
            return entity_key
        return f"{source_of(entity_key)} record {self._keys.setdefault(entity_key, len(self._keys) + 1)}"

    def value(self, value: str) -> str:
        return value if self.show_values else f"value {self._values.setdefault(value, len(self._values) + 1)}"


def source_of(entity_key: str) -> str:
    source, has_source, _ = entity_key.partition(":")
    return source if has_source else "unknown"
