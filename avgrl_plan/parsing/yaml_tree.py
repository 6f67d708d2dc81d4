"""YAML as text, lists and mappings that know their lines.

The tree is built from the C parser's events, because PyYAML's loaders turn `on` into True and `010`
into 8, drop duplicate keys, and expand aliases without limit.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from .. import limits
from ..errors import ModelError, quoted, suggestion
from ..support.files import FORMAT_VERSION, read_bytes
from ..support.garbage import gc_paused

QUOTE_HINT = "; inside {...} or [...] YAML splits at commas and brackets, so put the expression in quotes"
_ESCAPES = re.compile(rb"\\\\|(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})", re.IGNORECASE)


class Mapping(dict[str, Any]):
    __slots__ = ("line", "lines")
    line: int
    lines: list[int]  # of the keys, in order

    @classmethod
    def of(cls, entries: dict[str, Any], line: int) -> Mapping:
        node = cls(entries)
        node.line, node.lines = line, [line] * len(entries)
        return node

    def line_of(self, key: str) -> int:
        return self.lines[list(self).index(key)] if key in self else self.line

    def entries(self) -> Iterator[tuple[str, Any, int]]:
        return zip(self, self.values(), self.lines, strict=True)


class Sequence(list[Any]):
    __slots__ = ("line",)
    line: int


class LineError(ModelError):
    """An error that knows a better line than its surroundings do."""

    def __init__(self, cause: str, line: int | None) -> None:
        super().__init__(cause)
        self.line = line


class ErrorList:
    """Collects a file's errors, so that they can be reported together."""

    def __init__(self, path: str | Path) -> None:
        self.path = path
        self.found: list[tuple[int, str]] = []

    def add(self, line: int, context: str, error: str | Exception) -> None:
        line = getattr(error, "line", None) or line
        if (entry := (line, f"{self.path}:{line}: {context}{error}")) not in self.found:
            self.found.append(entry)
        if len(self.found) >= limits.ERRORS_SHOWN:
            self.check("(stopping here; there may be more)")

    @contextmanager
    def at(self, line: int, context: str = "") -> Iterator[None]:
        try:
            yield
        except CollectedErrors:
            raise
        except ModelError as error:
            self.add(line, context, error)

    def check(self, *footer: str) -> None:
        if self.found:
            raise CollectedErrors(
                "\n".join([*(text for _, text in sorted(self.found, key=lambda entry: entry[0])), *footer])
            )


class CollectedErrors(ModelError):
    """The collected errors, which are past being collected again."""


def keywords(node: Any, allowed: Collection[str], what: str) -> Mapping:
    """A mapping whose keys are among `allowed`, which they match in any letter case."""
    node = mapping(node, what)
    if all(map(allowed.__contains__, node)):
        return node
    folded = Mapping()
    folded.line, folded.lines = node.line, node.lines
    for key, value, line in node.entries():
        word = key.lower().replace("-", "_").replace(" ", "_")
        if word not in allowed:
            raise LineError(
                f"unknown key {quoted(key)}{split_hint(key, value) or suggestion(key, sorted(allowed))}", line
            )
        if word in folded:
            raise LineError(f"{quoted(word)} is given twice", line)
        folded[word] = value
    return folded


def mapping(node: Any, what: str) -> Mapping:
    if not isinstance(node, Mapping):
        found = quoted(node) if node else "nothing"
        if isinstance(node, list):
            found = "a list"
        raise ModelError(f"{what} must be written as 'key: value' entries, but here is {found}")
    return node


def scalar(node: Any, what: str) -> str:
    if not isinstance(node, str):
        raise ModelError(f"{what} must be plain text, not a list or mapping")
    return node


def split_hint(key: str, value: Any = "") -> str:
    """Explain a key that is really the rest of the value before it."""
    if key.count("(") != key.count(")"):
        return QUOTE_HINT
    if value == "" and key.rstrip("%").isdigit():
        return "; a comma ends a value in YAML, so write a decimal point"
    return "; put a space after the colon" if value == "" and ":" in key else ""


def check_version(document: Mapping) -> None:
    if document.get("format", str(FORMAT_VERSION)) != str(FORMAT_VERSION):
        cause = f"format {quoted(document['format'])} needs a newer avgrl-plan; this one reads format {FORMAT_VERSION}"
        raise LineError(cause, document.line_of("format"))


def read_yaml(path: str | Path) -> Any:
    return parse_yaml(read_bytes(path, limits.YAML_BYTES), path)


def parse_yaml(data: bytes, path: str | Path) -> Any:
    errors = ErrorList(path)
    if Path(path).suffix.lower() == ".json":  # JSON escapes an emoji as two halves, and YAML as a whole
        data = _ESCAPES.sub(lambda m: rb"\U%08x" % ord(json.loads(b'"%s"' % m[1])) if m[1] else m[0], data)
    try:
        with gc_paused():
            tree = _build(yaml.CSafeLoader(data), errors)
    except LineError as error:
        errors.add(1, "", error)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        errors.add(line + 1, "not valid YAML: ", _explain(error, data.decode(errors="replace").split("\n"), line))
    except yaml.reader.ReaderError as error:
        errors.add(data.count(b"\n", 0, error.position) + 1, "", f"{error.reason}; save the file as UTF-8 text")
    errors.check()
    return tree


def _explain(error: yaml.MarkedYAMLError, lines: list[str], line: int) -> str:
    text = lines[line] if line < len(lines) else ""
    begun = error.context_mark.line if error.context_mark else line
    cause = f"{error.problem}"
    if begun != line:
        cause += f" ({error.context} from line {begun + 1})"
    if spaced := [i for i in (line, line - 1) if 0 <= i < len(lines) and "\N{NO-BREAK SPACE}" in lines[i]]:
        return f"{cause}; line {spaced[0] + 1} has a no-break space where YAML needs an ordinary one"
    if text.startswith("```"):
        return f"{cause}; remove the ``` lines around the text"
    if re.match(r" *\t", text):
        return f"{cause}; indent with spaces, not tabs"
    if re.search(r"\{.*\w\[|: +\[.*\] *[^\s,}]", text):
        return cause + QUOTE_HINT
    if "mapping values are not allowed" in cause:
        return f"{cause}; check the indentation, start a title line with #, and quote text that holds ': '"
    return cause


def _build(parser: Any, errors: ErrorList) -> Any:
    root = Sequence()
    top: Mapping | Sequence = root
    key: Any = None  # in a mapping, the key that awaits its value
    key_line, merging = 0, False
    stack: list[tuple[Any, ...]] = []
    merges: list[Any] = []
    anchors: dict[str, tuple[Any, int, int]] = {}  # the node, how many values it holds and how deep they lie
    shared: dict[str, str] = {}
    values = aliased = deepest = 0
    node: Any
    for event in iter(parser.get_event, None):
        kind = type(event)
        if kind is yaml.ScalarEvent:
            node = shared.setdefault(event.value, event.value)
            if event.anchor or event.tag:
                _refuse_tag(event)
                anchors[event.anchor] = node, 1, 0
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if event.tag:
                _refuse_tag(event)
            stack.append((top, key, key_line, merging, merges, event.anchor, values, deepest))
            top = Mapping() if kind is yaml.MappingStartEvent else Sequence()
            key, merges, deepest = None, [], len(stack)
            top.line = event.start_mark.line + 1
            if isinstance(top, Mapping):
                top.lines = []
            _check_limits(deepest, aliased, event)
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            node = _merge(top, merges) if merges else top
            top, key, key_line, merging, merges, anchor, values_before, deepest_before = stack.pop()
            if anchor:
                anchors[anchor] = node, values - values_before + 1, deepest - len(stack)
            deepest = max(deepest, deepest_before)
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise LineError(f"the alias *{event.anchor} has no finished anchor above it", event.start_mark.line + 1)
            node, size, height = anchors[event.anchor]
            values, aliased, deepest = values + size, aliased + size, max(deepest, len(stack) + height)
            _check_limits(deepest, aliased, event)
        else:
            if kind is yaml.DocumentStartEvent and root:
                raise LineError("a file holds one document, but '---' starts another", event.start_mark.line + 1)
            continue
        values += 1
        if not isinstance(top, Mapping):
            top.append(node)
        elif key is None:
            key, key_line = node, event.start_mark.line + 1
            if not isinstance(node, str):
                raise LineError("a key must be plain text; quote a name that holds brackets or braces", key_line)
            merging = node == "<<" and not getattr(event, "style", None)
        else:
            if merging:
                merges.append(node)
            elif key in top:
                errors.add(
                    key_line,
                    "",
                    f"{quoted(key)} is given twice (first on line {top.line_of(key)}){split_hint(key, node)}",
                )
            else:
                top[key] = node
                top.lines.append(key_line)
            key = None
    return root[0] if root else ""


def _merge(node: Any, merges: list[Any]) -> Mapping:
    """As in YAML 1.1: merged keys come first, an earlier source wins, and the mapping's own keys win over all."""
    entries: dict[str, tuple[Any, int]] = {}
    for source in (source for merged in merges for source in (merged if isinstance(merged, list) else [merged])):
        if not isinstance(source, Mapping):
            raise LineError("'<<' merges a mapping or a list of mappings", node.line)
        for key, value, line in source.entries():
            entries.setdefault(key, (value, line))
    entries |= {key: (value, line) for key, value, line in node.entries()}
    merged = Mapping((key, value) for key, (value, _) in entries.items())
    merged.line, merged.lines = node.line, [line for _, line in entries.values()]
    return merged


def _refuse_tag(event: Any) -> None:
    if event.tag and event.tag.removeprefix("tag:yaml.org,2002:") not in ("str", "int", "float", "map", "seq"):
        raise LineError(
            f"the YAML tag {quoted(event.tag)} is not allowed; quote text that starts with '!'",
            event.start_mark.line + 1,
        )


def _check_limits(depth: int, aliased: int, event: Any) -> None:
    if depth > limits.NESTING:
        raise LineError(f"the file is nested more than {limits.NESTING} deep", event.start_mark.line + 1)
    if aliased > limits.ALIASED_VALUES:
        raise LineError(f"aliases expand to more than {limits.ALIASED_VALUES:,} values", event.start_mark.line + 1)
