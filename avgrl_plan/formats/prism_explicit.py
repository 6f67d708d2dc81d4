"""Explicit model files: a .tra in PRISM's dialect or Storm's, and the reward, state and label files beside it."""

from __future__ import annotations

import re
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from .. import limits
from ..arrays import Array, Indices, owners
from ..draft import Draft
from ..errors import ModelError, quoted
from ..files import read_text, replacing
from ..model import MDP
from ..names import Names
from .drn import plain_labels
from .numerals import numerals, parse_indices, parse_numbers
from .outcome_rows import group_rows, label_actions
from .source import Source

COST_MARK = "# avgrl-plan: minimise"
_KINDS = ("mdp", "dtmc", "ctmc")


class _Listing:
    """A file of comments, then perhaps a header line, then rows of words."""

    def __init__(self, path: Path, has_header: bool) -> None:
        text = read_text(path)
        top = re.match(r"(?:[ \t]*(?:#.*)?\n)*", text)
        assert top is not None
        self.path, self.comments, body = path, top[0], text[top.end() :].rstrip()
        self.header_line = self.comments.count("\n") + 1
        self._lines, self._commented = body.split("\n") if body else [], "\n#" in body or " #" in body
        self.header = self._lines.pop(0).split() if has_header and self._lines else []
        self._first_line = self.header_line + has_header

    @cached_property
    def _filled_lines(self) -> list[tuple[int, list[str]]]:
        return [(i, words) for i, line in enumerate(self._lines) if (words := line.split()) and words[0][0] != "#"]

    def place(self, row: int) -> str:
        return f"{self.path}:{self._first_line + self._filled_lines[row][0]}: "

    def numbers(self, limits_by_column: list[int], exact: bool) -> list[Array]:
        """The columns of indices, each below its limit, and then the column of numbers."""
        count = len(limits_by_column)
        columns = None if exact or not self._lines else self._plain(count)
        if columns is None:
            rows = [words for _, words in self._filled_lines]
            if short := [i for i, words in enumerate(rows) if len(words) <= count]:
                raise ModelError(f"{self.place(short[0])}a row needs {count + 1} numbers")
            texts = list(zip(*rows, strict=False)) or [()] * (count + 1)
            columns = [
                *(parse_indices(column, self.place) for column in texts[:count]),
                parse_numbers(texts[count], exact, self.place),
            ]
        for values, limit in zip(columns, limits_by_column, strict=False):
            if len(bad := np.flatnonzero((values < 0) | (values >= limit))):
                raise ModelError(f"{self.place(bad[0])}the index {values[bad[0]]} is not from 0 to {limit - 1}")
        return columns

    def _plain(self, count: int) -> list[Array] | None:
        try:
            table = np.loadtxt(self._lines, "i8," * count + "f8", comments=None, usecols=range(count + 1), ndmin=1)
        except ValueError:
            return None  # fractions, comments or a mistake
        return [table[f"f{i}"].copy() for i in range(count + 1)]

    def labels(self, rows: list[int]) -> list[str]:
        """The word after the four numbers of an MDP's row, if any."""
        lines = (
            self._lines
            if all(map(str.strip, self._lines)) and not self._commented
            else [" ".join(w) for _, w in self._filled_lines]
        )
        return ["".join(lines[row].split()[4:5]) if row < len(lines) else "" for row in rows]


def read(source: Source) -> MDP:
    listing = _Listing(source.path, has_header=True)
    structures = _reward_files(source.path)
    chosen = source.choose_reward(list(structures))
    rewards = [] if chosen is None else list(structures.values())[chosen]
    return source.build(partial(_draft, source, listing, rewards))


def _kind(source: Source, listing: _Listing) -> tuple[str, int | None]:
    """The kind of model, and its number of states if the header gives it."""
    header = [word.lower() for word in listing.header]
    stated = re.search(r"# Transitions \((.*)\)", listing.comments)
    if len(header) == 1 and header[0] in _KINDS:
        return header[0], None
    if (stated and stated[1].lower() not in _KINDS) or len(header) not in (2, 3) or not all(map(str.isdecimal, header)):
        found = quoted(stated[1] if stated and stated[1].lower() not in _KINDS else " ".join(listing.header))
        raise source.error(
            f"expected the sizes of an MDP or a Markov chain, or mdp, dtmc or ctmc, not {found}", listing.header_line
        )
    if float(header[0]) > limits.STATES:
        raise source.error(
            f"the header claims {quoted(header[0])} states; the limit is {limits.STATES:,}", listing.header_line
        )
    return "mdp" if len(header) == 3 else "ctmc" if stated and stated[1].lower() == "ctmc" else "dtmc", int(
        float(header[0])
    )


def _steps(listing: _Listing, kind: str, states: int, exact: bool) -> list[Array]:
    """The state, choice, successor and number of each row."""
    columns = listing.numbers([states, limits.ARGUMENTS, states] if kind == "mdp" else [states, states], exact)
    return columns if kind == "mdp" else [columns[0], 0 * columns[0], *columns[1:]]


def _draft(source: Source, listing: _Listing, rewards: list[_Listing], exact: bool) -> Draft:
    kind, states = _kind(source, listing)
    state, choice, successor, weight = _steps(listing, kind, states or limits.STATES, exact)
    listed = len(state)
    if not listed or (states is not None and listing.header[-1] != str(listed)):
        raise source.error(
            f"the file lists {listed:,} transitions, which is not what its header says", listing.header_line
        )
    states = states or int(max(state.max(), successor.max())) + 1
    if states > 2 * listed + 1000:
        raise source.error(f"there are {states:,} states but only {listed:,} transitions", listing.header_line)
    if len(stuck := np.flatnonzero(np.bincount(state, minlength=states) == 0)):
        source.warn(f"{len(stuck):,} states with no action, such as {stuck[0]}, now stay where they are")
        state, successor, choice = np.append(state, stuck), np.append(successor, stuck), np.append(choice, 0 * stuck)
        weight = np.append(weight, np.repeat(parse_numbers(["1"], exact, str), len(stuck)))
    rows = group_rows(state, choice, states)
    order, leading = rows.order, rows.leading_rows
    in_state, on_outcome = np.zeros(states, weight.dtype), np.zeros(len(state), weight.dtype)
    for file in rewards:
        if file.path.name.endswith((".srew", ".state.rew")):
            paying, amounts = file.numbers([states], exact)
            in_state[paying] = amounts
        else:
            on_outcome = _transition_rewards(file, _steps(file, kind, states, exact), (state, choice, successor))
    by_pair = in_state[owners(rows.first_pair)]
    names = listing.labels(leading.tolist()) if kind == "mdp" else [""] * len(leading)
    return Draft(
        rows.first_pair,
        rows.first_outcome,
        successor[order],
        weight[order],
        0 * by_pair if kind == "ctmc" else by_pair,
        _state_names(source.path.with_suffix(".sta"), states),
        *label_actions(names, rows.first_pair),
        objective="cost" if source.minimize or COST_MARK in listing.comments else "reward",
        start=_start(source.path.with_suffix(".lab"), states, exact),
        outcome_reward=on_outcome[order],
        by_rate=np.full(len(leading), kind == "ctmc"),
        reward_rate=by_pair,
        place=lambda pair: listing.place(min(leading[pair], listed - 1)),
        details={"name": source.path.stem},
    )


def _transition_rewards(file: _Listing, paying: list[Array], steps: tuple[Indices, ...]) -> Array:
    if all(map(np.array_equal, steps, paying)):
        return paying[3]
    both = [np.append(own, paid) for own, paid in zip(steps, paying[:3], strict=True)]
    pair = np.unique(both[0] * limits.ARGUMENTS + both[1], return_inverse=True)[1]
    distinct, code = np.unique(pair * limits.STATES + both[2], return_inverse=True)
    own, paid = code[: len(steps[0])], code[len(steps[0]) :]
    if len(unknown := np.flatnonzero(~np.isin(paid, own, kind="table"))):
        raise ModelError(f"{file.place(unknown[0])}the model has no such transition")
    amount = np.zeros(len(distinct), paying[3].dtype)
    amount[paid] = paying[3]
    return amount[own]


def _companions(path: Path) -> list[tuple[str, Path]]:
    """Reward files with their numbers: model.srew, model2.trew, model.state.rew; not those of a model2.tra."""
    pattern = re.compile(re.escape(path.stem) + r"(\d*)\.(srew|trew|state\.rew|trans\.rew)")
    found = [(match[1], file) for file in sorted(path.parent.iterdir()) if (match := pattern.fullmatch(file.name))]
    return [(number, file) for number, file in found if not number or not path.with_stem(path.stem + number).exists()]


def _reward_files(path: Path) -> dict[str, list[_Listing]]:
    structures: dict[str, list[_Listing]] = {}
    for number, file in _companions(path):
        listing = _Listing(file, has_header=file.suffix != ".rew")
        named = re.search(r'# Reward structure:? "(.*)"', listing.comments)
        structures.setdefault(named[1] if named else number or "1", []).append(listing)
    return structures


def _state_names(path: Path, states: int) -> Names:
    if not path.exists():
        return Names(states)
    variables, *rows = re.findall(r"^\s*(?:(\d+):)?\((.*)\)", read_text(path), re.MULTILINE) or [("", "")]
    template = ",".join(name.strip().replace("%", "%%") + "=%s" for name in variables[1].split(","))
    if [number for number, _ in rows] != list(map(str, range(states))) or any(
        v.count(",") != template.count(",") for _, v in rows
    ):
        raise ModelError(
            f"{path}: it must give the variables, and then their values in each of the {states:,} states in order"
        )
    names = [template % tuple(values.split(",")) for _, values in rows]
    return Names.of(names) if len(set(names)) == states else Names(states)


def _start(path: Path, states: int, exact: bool) -> Array | None:
    if not path.exists():
        return None
    text = read_text(path)
    numbered = re.search(r'(\d+)="init"', text)
    rows = re.findall(r"^[ \t]*(\d{1,18})[: \t](.*)", text, re.MULTILINE)
    if not (
        initial := [int(state) for state, labels in rows if (numbered[1] if numbered else "init") in labels.split()]
    ):
        return None
    if max(initial) >= states:
        raise ModelError(f"{path}: the initial state {max(initial)} is not one of the model's {states:,} states")
    start = np.zeros(states, object if exact else float)
    start[initial] = parse_numbers([f"1/{len(set(initial))}"], exact, str)
    return start


def write(mdp: MDP, path: Path) -> None:
    """PRISM's dialect: the .tra, with its rewards in a .trew and its initial states in a .lab."""
    ours = [path, path.with_suffix(".trew"), path.with_suffix(".lab")]
    beside = [file for _, file in _companions(path)] if path.parent.is_dir() else []
    if stale := [file for file in (*beside, path.with_suffix(".sta")) if file not in ours and file.exists()]:
        raise ModelError(f"{path}: {stale[0].name} would be read as part of this model; move it or choose another name")
    moves = mdp.moves.merged()
    pair = owners(moves.first_outcome)
    state = owners(mdp.first_pair)[pair]
    steps = list(
        map("{} {} {} ".format, state.tolist(), (pair - mdp.first_pair[state]).tolist(), moves.successor.tolist())
    )
    labels, rewards = (np.array(texts, object)[pair] for texts in (plain_labels(mdp), numerals(mdp.reward)))
    paying = [f"{step}{reward}\n" for step, reward in zip(steps, rewards, strict=True) if reward != "0"]
    with ExitStack() as stack:
        transitions, payments, initial = (stack.enter_context(replacing(file)) for file in ours)
        transitions.write(f"# Transitions (MDP)\n{(COST_MARK + chr(10)) * (mdp.objective == 'cost')}")
        transitions.write(f"{moves.states} {moves.pairs} {moves.size}\n")
        transitions.writelines(map("{}{} {}\n".format, steps, numerals(moves.probability), labels))
        payments.write(
            f'# Reward structure "{mdp.objective}"\n# Transition rewards\n{moves.states} {moves.pairs} {len(paying)}\n'
        )
        payments.writelines(paying)
        initial.write('0="init" 1="deadlock"\n' + "".join(f"{state}: 0\n" for state in np.flatnonzero(mdp.start)))
        for file in (transitions, payments, initial):
            file.flush()  # a full disk shows before any of the three is replaced
