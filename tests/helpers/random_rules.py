"""Seeded rule-form models, and what they mean according to Python itself."""

import itertools
import json
import math
import random
from collections import defaultdict

DRAWS = {
    "bernoulli": lambda p: {0: 1 - p, 1: p},
    "uniform": lambda low, high: dict.fromkeys(range(low, high + 1), 1 / (high - low + 1)),
    "binomial": lambda n, p: {k: math.comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(n + 1)},
    "choice": lambda values, weights: {v: w / sum(weights) for v, w in zip(values, weights)},
}


def expression(rng, names, depth=2):
    if depth == 0 or rng.random() < 0.25:
        return rng.choice(names) if rng.random() < 0.85 else str(rng.randint(0, 2))
    a, b, c = (expression(rng, names, depth - 1) for _ in range(3))
    return rng.choice(
        [
            f"({a} + {b})",
            f"({a} + {b})",
            f"({a} - {b})",
            f"({a} * {b})",
            f"min({a}, {b})",
            f"max({a}, {b})",
            f"({a} if {b} > {c} else 1)",
            f"(6 // {a} if {a} else {b})",
            f"({a} or {b})",
            f"[2, 0, 1][{a} % 3]",
            f"[{b}, {c}][{a} % 2]",
        ]
    )


def condition(rng, names):
    return f"{expression(rng, names, 1)} {rng.choice(['<=', '!=', '>='])} {expression(rng, names, 1)}"


def few(rng, names):
    return rng.sample(names, min(len(names), rng.randint(1, 3)))


def lets(rng, names, prefix, count):
    entries = {}
    for i in range(count):
        size = f"abs({expression(rng, few(rng, names), 1)}) % 3"
        entries[f"{prefix}{i}"] = rng.choice(
            [
                "bernoulli(0.3)",
                f"bernoulli((1 + {size}) / 4)",
                f"uniform(0, 1 + {size})",
                f"binomial({size}, 0.4)",
                "choice([0, 1, 3], [2, 1, 1])",
                expression(rng, few(rng, names)),
            ]
        )
        names.append(f"{prefix}{i}")
    return entries


def moves(rng, sizes, names, careless):
    changed = rng.sample(list(sizes), rng.randint(max(len(sizes) - 1, 1), len(sizes)))
    values = {name: expression(rng, [name, *few(rng, names), names[-1]]) for name in changed}
    return {
        name: f"abs({value})" if rng.random() < careless else f"{value} % {sizes[name]}"
        for name, value in values.items()
    }


def payment(rng, names):
    return " + ".join(f"{rng.randint(-30, 30) / 4} * {expression(rng, few(rng, names))}" for _ in range(3))


def action(rng, sizes, is_first, careless):
    arguments = {f"u{i}": f"0..{rng.randint(1, 2)}" for i in range(rng.randint(0, 3))}
    names = [*sizes, *arguments]
    entry = {"for": arguments} if arguments else {}
    if rng.random() < 0.6 and (arguments or not is_first):
        entry["when"] = " and ".join(condition(rng, few(rng, names)) for _ in range(rng.randint(1, 2)))
        if is_first and rng.random() > careless:
            entry["when"] = f"u0 == 0 or {entry['when']}"
    if drawn := lets(rng, names, "d", rng.randint(0, 3)):
        entry["let"] = drawn
    entry["reward"] = payment(rng, names)
    if rng.random() < 0.7:
        return entry | {"next": moves(rng, sizes, names, careless)}
    test, own = condition(rng, few(rng, names)), list(names)
    outcomes = [
        {
            "p": "1/4",
            "let": lets(rng, own, "e", 1),
            "next": moves(rng, sizes, own, careless),
            "reward": payment(rng, own),
        },
        {"p": "3/4", "when": test, "next": moves(rng, sizes, names, careless)},
        {"p": f"(3/4) * (not ({test}))", "reward": f"1 / (not ({test}))"},
    ]
    return entry | {"outcomes": outcomes}


def random_model(seed, careless=0.0):
    """With `careless`, it may leave a variable's range or a state with no action."""
    rng = random.Random(seed)
    sizes = {f"x{i}": rng.randint(2, 4) for i in range(rng.randint(1, 4))}
    actions = {f"a{i}": action(rng, sizes, i == 0, careless) for i in range(rng.randint(1, 3))}
    model = {"variables": {name: f"0..{size - 1}" for name, size in sizes.items()}, "actions": actions}
    if len(sizes) > 1 and rng.random() < 0.3:
        model["where"] = "x0 <= x1"
        for entry in actions.values():
            for step in entry.get("outcomes", [entry]):
                if "next" in step and rng.random() > careless:
                    step["next"]["x0"] = f"min({step['next'].get('x0', 'x0')}, {step['next'].get('x1', 'x1')})"
    return model


def text_of(model):
    return json.dumps(model, indent=1)


def _combinations(ranges):
    values = [range(int(text.split("..")[1]) + 1) for text in ranges.values()]
    return [dict(zip(ranges, chosen)) for chosen in itertools.product(*values)]


def _branches(step, names, chance):
    branches = [(names, chance)]
    for name, text in step.get("let", {}).items():
        found = [(known, p, eval(text, DRAWS | known)) for known, p in branches]
        branches = [
            (known | {name: value}, p * q)
            for known, p, result in found
            for value, q in (result if isinstance(result, dict) else {result: 1}).items()
        ]
    return branches


def meaning(model):
    """For each pair in order, the probability of each (next state, reward)."""
    states = [state for state in _combinations(model["variables"]) if eval(model.get("where", "1"), dict(state))]
    pairs = []
    for state, entry in itertools.product(states, model["actions"].values()):
        for arguments in _combinations(entry.get("for", {})):
            if eval(entry.get("when", "1"), state | arguments):
                pairs.append(_outcomes(entry, state, arguments, states))
    return pairs


def _outcomes(entry, state, arguments, states):
    outcomes = defaultdict(float)
    for shared, chance in _branches(entry, state | arguments, 1):
        for step in entry.get("outcomes", [{"next": entry.get("next", {})}]):
            for names, p in _branches(step, shared, chance) if eval(step.get("when", "1"), dict(shared)) else ():
                if p := p * eval(step.get("p", "1"), dict(names)):
                    after = state | {name: eval(text, dict(names)) for name, text in step.get("next", {}).items()}
                    reward = eval(entry["reward"], dict(names)) + eval(step.get("reward", "0"), dict(names))
                    outcomes[states.index(after), reward] += p
    return outcomes
