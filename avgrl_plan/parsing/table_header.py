"""Find a table's header, under any title, and with it the separator and the columns."""

from __future__ import annotations

import csv
import difflib
import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..errors import ModelError, ModelWarning, quoted, suggestion
from ..support.words import listing

HEADER_SEARCH = 50  # lines; more than any title takes
LONGEST_HEADER = 10_000  # characters; a file with no line breaks is not worth parsing four times
SEPARATORS = ",;\t|"
MISSPELLING = 0.8  # the likeness to an optional column at which an unknown one is taken for a slip
UNUSED = "unused"  # in place of a column's role
SYNONYMS = {
    "state": "s from fromstate currentstate",
    "action": "a",
    "next_state": "nextstate next to tostate snext successor s'",
    "probability": "p prob",
    "rate": "rates",
    "reward": "r rewards",
    "cost": "costs",
    "duration": "durations",
    "terminated": "done terminal",
    "truncated": "timeout",
    "behaviour_probability": "behaviourprobability behaviorprobability behaviourprob behaviorprob behaviour behavior "
    "propensity probability prob p b",
}
# Headings that could change the answer, by what they may hold. None is passed over in silence.
_TIME_WORDS = "time|duration|sojourn|holding|dwell|elapsed|interval|seconds|minutes|hours|days|weeks|months|years"
TELLING = {
    "duration": re.compile(rf"(?!.*(stamp|date|step))(.*({_TIME_WORDS}).*|dt|tau|deltat)"),
    "terminated": re.compile(r"(is)?(done|terminal|terminated|absorbing)"),
    "rate": re.compile(r".*rates?|intensity"),
    "count": re.compile(r"counts?|weights?|freq(uency)?|n"),
    "reward": re.compile(r".*(reward|cost|penalt|profit|payoff|revenue).*"),
}


class NoHeader(ModelError):
    """No line names the columns that are needed."""


class Columns(NamedTuple):
    """The roles that a table's columns can have."""

    names: Sequence[str]  # required
    numbers: Sequence[str] = ()  # required
    optional_numbers: Sequence[str] = ()
    optional_names: Sequence[str] = ()
    given: Mapping[str, str] | None = None  # by role, the user's heading; None if the user cannot give any
    together: Sequence[str] = ()  # headings that are their own roles if all are there, whatever else they might mean

    @property
    def required(self) -> list[str]:
        return [*self.names, *self.numbers]

    @property
    def optional(self) -> list[str]:
        return [*self.optional_numbers, *self.optional_names]


class Header(NamedTuple):
    separator: str
    line: int  # from 1
    width: int
    columns: dict[str, int]
    unknown: list[str]  # the other headings


def split_lines(lines: Sequence[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each line that may be the header, with its cells by each separator."""
    for line, text in enumerate(lines[:HEADER_SEARCH], 1):
        for separator in SEPARATORS:
            yield (
                line,
                separator,
                next(csv.reader([text[:LONGEST_HEADER]], delimiter=separator, skipinitialspace=True), []),
            )


def find_header(candidates: Iterable[tuple[int, str, list[str]]], path: object, columns: Columns) -> Header:
    """It is the first line that names every required column."""
    given = given_headings(columns.given or {}, [*columns.required, *columns.optional])
    free = [role for role in (*columns.required, *columns.optional) if role not in given.values()]
    known = {word: role for role in free for word in (bare(role), *SYNONYMS.get(role, "").split())} | given
    nearest: tuple[int, list[str], list[str]] = 1, [], columns.required
    for line, separator, cells in candidates:
        own = set(columns.together) if set(columns.together) <= {cell.strip() for cell in cells} else set()
        roles = [cell.strip() if cell.strip() in own else known.get(bare(cell)) for cell in cells]
        if any(role not in roles for role in columns.required):  # a variable may be named like a short heading
            roles = [known.get(bare(cell)) for cell in cells]
        if not (missing := [role for role in columns.required if role not in roles]):
            for heading in given.keys() - set(map(bare, cells)):
                raise ModelError(f"{path}:{line}: there is no column {quoted(heading)}{suggestion(heading, cells)}")
            unknown = _checked_unknown(cells, roles, columns, f"{path}:{line}: ")
            used = {role: i for i, role in enumerate(roles) if role and role != UNUSED}
            return Header(separator, line, len(cells), used, unknown)
        if (len(missing), -len(cells)) < (len(nearest[2]), -len(nearest[1])):
            nearest = line, cells, missing
    line, cells, missing = nearest
    advice = "" if columns.given is None else f". {how_to_name(missing[0], [c for c in cells if bare(c) not in known])}"
    needs = ", ".join(columns.required)
    raise NoHeader(f"{path}:{line}: the header has no column for {', '.join(missing)}; it needs {needs}{advice}")


def given_headings(given: Mapping[str, str], roles: Sequence[str]) -> dict[str, str]:
    """By bare heading, the role that the user gave it."""
    if not isinstance(given, Mapping):
        raise ModelError("columns must map roles to headings, as in {'state': 'from'}")
    by_bare = {bare(role): role for role in roles} | {UNUSED: UNUSED}
    if "behaviour_probability" in roles:
        by_bare["probability"] = "behaviour_probability"
    headings = {}
    for role, text in given.items():
        if bare(role) not in by_bare:
            raise ModelError(
                f"--column: {quoted(role)} is not a column's role here{suggestion(role, [*roles, UNUSED])}"
            )
        for heading in str(text).split(",") if bare(role) == UNUSED else [str(text)]:
            headings[bare(heading)] = by_bare[bare(role)]
    return headings


def how_to_name(role: str, headings: Sequence[str]) -> str:
    others = f"; the unknown ones are {listing(filled)}" if (filled := list(filter(bare, headings))) else ""
    return f"Name one with --column {role}=HEADING (columns= in Python){others}"


def bare(heading: str) -> str:
    """Without letter case, punctuation, or a unit in brackets. A prime is kept, as in s'."""
    return re.sub(r"\(.*\)|[^\w']|_", "", heading.lower())


def refuse_if_telling(heading: str, roles: Collection[str], place: str, kind: str = "column") -> None:
    for role, pattern in TELLING.items():
        if pattern.fullmatch(bare(heading)):
            use = f"--column {role}={heading} if it is the {role}, or " if role in roles else ""
            raise ModelError(
                f"{place}the {kind} {quoted(heading)} could change the answer; "
                f"give {use}--column {UNUSED}={heading} to leave it out (columns= in Python)"
            )


def _checked_unknown(cells: list[str], roles: list[str | None], columns: Columns, place: str) -> list[str]:
    for role in filter(None, roles):
        if role != UNUSED and roles.count(role) > 1:
            advice = "" if columns.given is None else f"; choose with --column {role}=HEADING"
            raise ModelError(f"{place}two columns give the {role}{advice}")
    unknown = [cell for cell, role in zip(cells, roles, strict=True) if not role and bare(cell)]
    for cell in unknown:
        for near in difflib.get_close_matches(bare(cell), columns.optional, 1, MISSPELLING):
            if near not in roles:
                advice = "" if columns.given is None else f" Give --column {near}={cell}, or --column {UNUSED}={cell}"
                raise ModelError(f"{place}unknown column {quoted(cell)}; did you mean '{near}'?{advice}")
        if columns.given is not None:
            refuse_if_telling(cell, [role for role in columns.optional if role not in roles], place)
    return unknown


def note_unknown(header: Header, path: object) -> None:
    for heading in header.unknown:
        warnings.warn(f"{path}: the column {quoted(heading)} is not used", ModelWarning, stacklevel=2)
