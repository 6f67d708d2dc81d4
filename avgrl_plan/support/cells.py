"""Columns as the text of JSON or CSV. Whole columns are turned at once, as a result may have millions of rows."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from json.encoder import encode_basestring
from typing import Any

import orjson

FORMULA = re.compile(r"'*(?:[=@\t\r]|[+-](?!\d*\.?\d+(?:[eE][+-]?\d+|/\d+)?\Z))")  # which a spreadsheet would run
_MAY_START_A_FORMULA = re.compile(r"\0['=@\t\r+-]")
_NUMBER_TYPES = {float, int, type(None)}


def json_records(columns: Mapping[str, Sequence[Any]], names: Sequence[str] | None = None) -> Iterator[str]:
    """An object for each row; with `names`, as the entries of another."""
    keys = (encode_basestring(key).replace("{", "{{").replace("}", "}}") for key in columns)
    template = "{{" + ", ".join(f"{key}: {{}}" for key in keys) + "}}"
    texts = list(map(_json_texts, columns.values()))
    return (
        map(template.format, *texts) if names is None else map(("{}: " + template).format, _json_texts(names), *texts)
    )


def csv_rows(columns: Sequence[Sequence[Any]], separator: str) -> str:
    rows = map(separator.join, zip(*(_csv_texts(cells, separator) for cells in columns), strict=True))
    return "\r\n".join([*rows, ""])


def _json_texts(cells: Sequence[Any]) -> list[str]:
    kinds = set(map(type, cells))
    if kinds == {str}:
        return list(map(encode_basestring, cells))
    return _numerals(cells, "null") if kinds <= _NUMBER_TYPES else [json.dumps(cell) for cell in cells]


def _csv_texts(cells: Sequence[Any], separator: str) -> Sequence[str]:
    kinds = set(map(type, cells))
    if kinds <= _NUMBER_TYPES:
        return _numerals(cells, "")
    texts = cells if kinds == {str} else ["" if cell is None else str(cell) for cell in cells]
    joined = "\0" + "\0".join(texts)
    if _MAY_START_A_FORMULA.search(joined):
        texts = ["'" + text if FORMULA.match(text) else text for text in texts]
    if any(mark in joined for mark in '"\r\n'):
        return ['"' + text.replace('"', '""') + '"' for text in texts]
    return [f'"{text}"' if separator in text else text for text in texts] if separator in joined else texts


def _numerals(numbers: Sequence[Any], missing: str) -> list[str]:
    """orjson finds a float's shortest digits ten times as fast as `repr`."""
    return orjson.dumps(numbers)[1:-1].decode().replace("null", missing).split(",") if numbers else []
