"""Storm's direct encoding (DRN): MDPs, and Markov chains in discrete or continuous time."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from .. import limits
from ..errors import quoted
from ..model.amounts import Amounts
from ..model.draft import Draft
from ..model.mdp import MDP
from ..model.measure import Objective
from ..model.names import Names
from ..parsing.numerals import numerals, parse_indices, parse_numbers
from ..support.arrays import Array, owner_of, owners
from ..support.files import read_text, replacing
from .format import Format
from .model_checkers import CHECKER_LOSSES, labelled_space, plain_labels, refuse_durations, state_measure
from .model_file import ModelFile

# The format does not say which way to optimise, nor how likely each initial state is, so comments do.
COST_MARK = "// avgrl-plan: minimise"
START_MARK = "// avgrl-plan: start"
COST_MARK_WITHIN = 200  # characters: it is written first, but may have been given a comment or two above it
_STATE = re.compile(r"\s*state\s+(\S+)\s*(?:!\S+\s*)?(?:\[([^\]]*)\])?(.*)", re.IGNORECASE)


def read(source: ModelFile) -> MDP:
    text = read_text(source.path)
    return source.build(partial(drn_draft, source, text))


def drn_draft(source: ModelFile, text: str, exact: bool) -> Draft:
    lines = enumerate(text.splitlines(), 1)
    sections = _header(source, lines)
    kind = " ".join(sections.get("type", []))
    if kind.upper() not in ("MDP", "DTMC", "CTMC"):
        raise source.error(f"this is a {quoted(kind)} model; MDP, DTMC and CTMC can be read")
    if sections.get("parameters") or sections.get("placeholders"):
        raise source.error("the model has parameters; export it with values for them")
    body = _Body(source, lines)
    first_pair, states = np.array(body.first_pair), len(body.first_pair) - 1
    for section, found in (("nr_states", states), ("nr_choices", len(body.labels))):
        if sections.get(section, [str(found)]) != [str(found)]:
            raise source.error(f"@{section} says {quoted(' '.join(sections[section]))}, but the file lists {found:,}")
    if not body.labels:
        raise source.error("the file lists no action")
    in_state, on_action = _rewards(source, sections.get("reward_models", []), body, exact)

    def outcome_place(i: int) -> str:
        pair = int(owner_of(np.array(body.first_outcome), i))
        return source.place(body.action_lines[pair] + 1 + i - body.first_outcome[pair])

    valuations = list(body.valuations.values())
    names = Names.of(valuations) if len(set(valuations)) == states else Names(states)
    objective: Objective = "cost" if source.minimize or COST_MARK in text[:COST_MARK_WITHIN] else "reward"
    is_continuous = kind.upper() == "CTMC"
    return Draft(
        labelled_space(first_pair, names, body.labels),
        np.array(body.first_outcome),
        parse_indices(body.successors, outcome_place),
        parse_numbers(body.weights, exact, outcome_place),
        {objective: state_measure(in_state[owners(first_pair)], Amounts(on_action), is_continuous)},
        objective=objective,
        start=_start(source, text, body.initial, states, exact),
        by_rate=np.full(len(on_action), is_continuous),
        place=lambda pair: source.place(body.action_lines[pair]),
        name=source.path.stem,
    )


def _rewards(source: ModelFile, names: list[str], body: _Body, exact: bool) -> tuple[Array, Array]:
    """The chosen reward, by state and by pair."""
    if not names and (any(body.state_rewards) or any(body.action_rewards)):
        names = [""]
    chosen = source.choose_reward(names)

    def chosen_in(text: str) -> str:
        if chosen is None or not text:
            return "0"
        if len(names) == 1:
            return text
        amounts = text.split(",")
        return (amounts[chosen] or "0") if len(amounts) == len(names) else "?"

    def parsed(texts: list[str], lines: list[int]) -> Array:
        return parse_numbers(list(map(chosen_in, texts)), exact, lambda i: f"{source.place(lines[i])}reward: ")

    return parsed(body.state_rewards, body.state_lines), parsed(body.action_rewards, body.action_lines)


def _start(source: ModelFile, text: str, initial: list[int], states: int, exact: bool) -> Array | None:
    if not initial:
        return None
    shares = [f"1/{len(initial)}"]
    if len(initial) > 1:
        marked = re.search(rf"^{START_MARK} (.*)", text, re.MULTILINE)
        if marked and len(marked[1].split()) == len(initial):
            shares = marked[1].split()
    start = np.zeros(states, object if exact else float)
    start[initial] = parse_numbers(shares, exact, lambda i: source.place())
    return start


def _header(source: ModelFile, lines: Iterator[tuple[int, str]]) -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {}
    words: list[str] = []
    for _, line in lines:
        if match := re.match(r"\s*@(\w+):?(.*)", line):
            if match[1].lower() == "model":
                if (claimed := "".join(sections.get("nr_states", []))).isdecimal() and float(claimed) > limits.STATES:
                    raise source.error(f"@nr_states says {quoted(claimed)}; the limit is {limits.STATES:,}")
                return sections
            words = sections[match[1].lower()] = match[2].split()
        elif not line.lstrip().startswith("//"):
            words += line.split()
    raise source.error("there is no @model section, so this is not a DRN file")


class _Body:
    """The lines under @model, sorted into lists of text."""

    def __init__(self, source: ModelFile, lines: Iterator[tuple[int, str]]) -> None:
        self.first_pair: list[int] = []
        self.first_outcome: list[int] = []
        self.initial: list[int] = []
        self.state_lines: list[int] = []
        self.action_lines: list[int] = []
        self.state_rewards: list[str] = []
        self.action_rewards: list[str] = []
        self.labels: list[str] = []
        self.successors: list[str] = []
        self.weights: list[str] = []
        self.valuations: dict[int, str] = {}
        add_successor, add_weight, in_action = self.successors.append, self.weights.append, False
        for number, line in lines:
            successor, colon, weight = line.partition(":")
            if colon and in_action and successor.strip().isdigit():
                add_successor(successor)
                add_weight(weight)
            elif (line := line.strip())[: len("action")].lower() == "action" and self.first_pair:
                label, _, rewards = line[len("action") :].partition("[")
                self.labels.append(label.strip().replace("__NOLABEL__", ""))
                self.action_rewards.append(rewards.removesuffix("]"))
                self.first_outcome.append(len(self.successors))
                self.action_lines.append(number)
                in_action = True
            elif match := _STATE.match(line):
                if match[1] != str(len(self.first_pair)):
                    raise source.error(f"state {len(self.first_pair)} should come next, not {quoted(match[1])}", number)
                if match[3] and "init" in re.findall(r'"[^"]*"|\S+', match[3].lower()):
                    self.initial.append(len(self.first_pair))
                self.first_pair.append(len(self.labels))
                self.state_rewards.append(match[2] or "")
                self.state_lines.append(number)
                in_action = False
            elif line.startswith("//["):
                self.valuations[len(self.first_pair)] = re.sub(
                    r"\s*&\s*", ",", line.removeprefix("//[").removesuffix("]")
                )
            elif line and not line.startswith("//"):
                raise source.error(
                    f"expected 'state N', 'action NAME' or 'SUCCESSOR : PROBABILITY', not {quoted(line)}", number
                )
        self.first_pair.append(len(self.labels))
        self.first_outcome.append(len(self.successors))


def write(mdp: MDP, path: Path) -> None:
    refuse_durations(mdp, path)
    transitions, starting = mdp.transitions.merged(), mdp.start > 0
    outcomes = list(map("\t\t{} : {}\n".format, transitions.successor.tolist(), numerals(transitions.probability)))
    labels = plain_labels(mdp)
    actions = list(map("\taction {} [{}]\n".format, labels, numerals(mdp.reward)))
    first_pair, first_outcome = transitions.first_pair.tolist(), transitions.first_outcome.tolist()
    with replacing(path) as file:
        if mdp.objective == "cost":
            file.write(f"{COST_MARK}\n")
        if starting.sum() > 1:
            file.write(f"{START_MARK} {' '.join(numerals(mdp.start[starting]))}\n")
        file.write(f"@type: MDP\n@parameters\n\n@reward_models\n{mdp.objective}\n")
        file.write(f"@nr_states\n{transitions.states}\n@nr_choices\n{transitions.pairs}\n@model\n")
        for state, initial in enumerate(starting.tolist()):
            file.write(f"state {state} [0] init\n" if initial else f"state {state} [0]\n")
            for pair in range(first_pair[state], first_pair[state + 1]):
                file.write(actions[pair] + "".join(outcomes[first_outcome[pair] : first_outcome[pair + 1]]))


FORMAT = Format(read, write, options=("minimize", "reward"), losses=CHECKER_LOSSES)
