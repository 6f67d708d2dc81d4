"""Storm's direct encoding (DRN): MDPs, and Markov chains in discrete or continuous time."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from .. import limits
from ..arrays import Array, owner_of, owners
from ..draft import Draft
from ..errors import quoted
from ..files import read_text, replacing
from ..model import MDP
from ..names import Names
from .numerals import numerals, parse_indices, parse_numbers
from .outcome_rows import label_actions
from .source import Source

# The format does not say which way to optimise, nor how likely each initial state is, so comments do.
COST_MARK = "// avgrl-plan: minimise"
START_MARK = "// avgrl-plan: start"
_STATE = re.compile(r"\s*state\s+(\S+)\s*(?:!\S+\s*)?(?:\[([^\]]*)\])?(.*)", re.IGNORECASE)


def read(source: Source) -> MDP:
    text = read_text(source.path)
    return source.build(partial(drn_draft, source, text))


def drn_draft(source: Source, text: str, exact: bool) -> Draft:
    lines = enumerate(text.splitlines(), 1)
    sections = _header(source, lines)
    kind = " ".join(sections.get("type", [])).upper()
    if kind not in ("MDP", "DTMC", "CTMC"):
        raise source.error(
            f"this is a {quoted(' '.join(sections.get('type', [])))} model; MDP, DTMC and CTMC can be read"
        )
    if sections.get("parameters") or sections.get("placeholders"):
        raise source.error("the model has parameters; export it with values for them")
    body = _Body(source, lines)
    for section, found in (("nr_states", len(body.first_pair) - 1), ("nr_choices", len(body.labels))):
        if sections.get(section, [str(found)]) != [str(found)]:
            raise source.error(f"@{section} says {quoted(' '.join(sections[section]))}, but the file lists {found:,}")
    paid = next((text for text in (*body.state_rewards, *body.action_rewards) if text), None)
    names = sections.get("reward_models") or ([] if paid is None else [""])
    chosen = source.choose_reward(names)

    def rewards(texts: list[str], at: list[int]) -> Array:
        if chosen is None:
            texts = ["0"] * len(texts)
        elif len(names) > 1:
            texts = [
                (text.split(",")[chosen] if text.count(",") == len(names) - 1 else "?") if text else ""
                for text in texts
            ]
        return parse_numbers([text or "0" for text in texts], exact, lambda i: f"{source.place(at[i])}reward: ")

    def outcome_place(i: int) -> str:
        pair = int(owner_of(np.array(body.first_outcome), i))
        return source.place(body.action_lines[pair] + 1 + i - body.first_outcome[pair])

    first_pair, states = np.array(body.first_pair), len(body.first_pair) - 1
    if not body.labels:
        raise source.error("the file lists no action")
    in_state, on_action = (
        rewards(body.state_rewards, body.state_lines)[owners(first_pair)],
        rewards(body.action_rewards, body.action_lines),
    )
    start = None
    if body.initial:
        marked = re.search(rf"^{START_MARK} (.*)", text[:10_000_000], re.MULTILINE) if len(body.initial) > 1 else None
        shares = (
            marked[1].split() if marked and len(marked[1].split()) == len(body.initial) else [f"1/{len(body.initial)}"]
        )
        start = np.zeros(states, on_action.dtype)
        start[body.initial] = parse_numbers(shares, exact, lambda i: source.place())
    valuations = list(body.valuations.values())
    return Draft(
        first_pair,
        np.array(body.first_outcome),
        parse_indices(body.successors, outcome_place),
        parse_numbers(body.weights, exact, outcome_place),
        on_action if kind == "CTMC" else on_action + in_state,
        Names.of(valuations) if len(set(valuations)) == states else Names(states),
        *label_actions(body.labels, first_pair),
        objective="cost" if source.minimize or COST_MARK in text[:200] else "reward",
        start=start,
        by_rate=np.full(len(on_action), kind == "CTMC"),
        reward_rate=in_state,
        place=lambda pair: source.place(body.action_lines[pair]),
        details={"name": source.path.stem},
    )


def _header(source: Source, lines: Iterator[tuple[int, str]]) -> dict[str, list[str]]:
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

    def __init__(self, source: Source, lines: Iterator[tuple[int, str]]) -> None:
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
            elif (line := line.strip())[:6].lower() == "action" and self.first_pair:
                label, _, rewards = line[6:].partition("[")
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
                self.valuations[len(self.first_pair)] = re.sub(r"\s*&\s*", ",", line[3:].removesuffix("]"))
            elif line and not line.startswith("//"):
                raise source.error(
                    f"expected 'state N', 'action NAME' or 'SUCCESSOR : PROBABILITY', not {quoted(line)}", number
                )
        self.first_pair.append(len(self.labels))
        self.first_outcome.append(len(self.successors))


def write(mdp: MDP, path: Path) -> None:
    moves, starting = mdp.moves.merged(), mdp.start > 0
    outcomes = list(map("\t\t{} : {}\n".format, moves.successor.tolist(), numerals(moves.probability)))
    labels = plain_labels(mdp)
    actions = list(map("\taction {} [{}]\n".format, labels, numerals(mdp.reward)))
    first_pair, first_outcome = moves.first_pair.tolist(), moves.first_outcome.tolist()
    with replacing(path) as file:
        file.write(f"{COST_MARK}\n" * (mdp.objective == "cost"))
        file.write(f"{START_MARK} {' '.join(numerals(mdp.start[starting]))}\n" * int(starting.sum() > 1))
        file.write(f"@type: MDP\n@parameters\n\n@reward_models\n{mdp.objective}\n")
        file.write(f"@nr_states\n{moves.states}\n@nr_choices\n{moves.pairs}\n@model\n")
        for state, initial in enumerate(starting.tolist()):
            file.write(f"state {state} [0]{' init' * initial}\n")
            for pair in range(first_pair[state], first_pair[state + 1]):
                file.write(actions[pair] + "".join(outcomes[first_outcome[pair] : first_outcome[pair + 1]]))


def has_plain_labels(mdp: MDP) -> bool:
    return all(re.fullmatch(r"[\w.=(),#-]+", name, re.ASCII) for name in mdp.action_names)


def plain_labels(mdp: MDP) -> list[str]:
    """Each pair's name, or its number if some name is more than a model checker's label may be."""
    codes = mdp.action_codes()
    return (mdp.action_names if has_plain_labels(mdp) else Names(len(mdp.action_names))).take(codes)
