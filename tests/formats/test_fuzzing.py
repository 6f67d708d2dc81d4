"""A damaged file gives a model or a ModelError, and nothing else."""

import os
import random
import re
import warnings

import pytest
from samples import CSV, DRN, GRID, STEPS, paying

import avgrl_plan as ap
from avgrl_plan.formats.bundled import bundled
from avgrl_plan.studies.spec import Spec

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 300))
WORDS = """0 1 -1 0.5 1/0 1e400 1e-400 nan 99999999999999999999 9**9**9 0..10**12 [] {} [[1]] ( ) [ ] { } , : ; - " ' *
    &a *a << .. ** // % ² ٣ true x a n rate p when let next for duration cost reward_rate outcomes to not if min(
    poisson(2) choice([]) state action @model init # ?"""
JUNK = [*WORDS.split(), "", " ", "\n", "\t", "\0", "\r", "  ", "{a: b}", "[x, 1]"]
SAMPLES = {
    **{f"{name}.yaml": bundled()[name].read_text() for name in ("machine", "maintenance", "service_rate", "inventory")},
    "grid.yaml": GRID,
    "expression.yaml": paying(
        "table[x // 2][d] + min(x, half) ** 2 if mood in [calm] and x > 0 else sum(table[0]) % 2",
        "{d: bernoulli(half)}",
    ),
    "model.csv": CSV,
    "model.drn": DRN.replace(" power", "").replace(", ", ""),
    "model.tra": "2 3 4\n" + STEPS,
    "model.trew": "2 3 2\n0 0 1 8\n0 1 0 1\n",
    "policy.txt": "working: {run: 1/2, service: 1/2}\nbroken: repair\n",
    "data.log": "state,action,reward,next_state,probability\na,x,1,b,0.5\nb,x,0,a,1\na,y,2,a,0.5\n",
    "options.yaml": """
variables: {x: 0..3}
actions: {up: {when: x < 3, next: {x: x + 1}}, home: {reward: x, next: {x: 0}}}
options:
  far: {start: {x: 0}, policy: [{when: x < 2, do: up}, {do: {up: 1/2, home: 1/2}}], stop: [x=3]}
  near: {policy: {x=0: up, x=1: home}, stop: {x=1: 0.5, x=0: 1}}
""",
    "several.spec": """
models: [{model: inventory, label: a, parameters: {capacity: [2, 3], mean_demand: 1..2}}]
curve: policy_gain
methods:
  - {algorithm: differential-q, features: [none, [1, stock], {tiles: 2, low: 0, high: [3], over: stock}]}
  - {algorithm: rvi-q, mode: plan, sampling: stock + 1}
""",
    "simulator.spec": "model: puckworld\nmethods: [{algorithm: lstd, policy: {up: 1}, features: {tiles: 1}}]",
    "features.text": "1, max(stock, 2) ** 2, [stock == k for k in range(3)], units",
    "policy.rules": "- {when: stock < level, do: order(units=level - stock)}\n- do: {order(units=0): 1}\n",
    "policy.table": "state,action,stock,units\nstock=0,order(units=1),0,1\nstock=1,order(units=0),1,0\n",
    "study.spec": bundled("studies")["prediction"].read_text().replace("[0.025, 0.05, 0.1, 0.2, 0.4]", "0.1"),
}
READERS = {
    ".txt": lambda path: ap.evaluate(ap.load("machine"), path),
    ".trew": lambda path: ap.load(path.with_suffix(".tra")),
    ".log": ap.read_log,
    ".spec": Spec,
    ".text": lambda path: ap.learn(ap.load("inventory", {"capacity": 3}), features=path.read_text(), steps=5),
    ".rules": lambda path: ap.sweep(
        "inventory", "level", [2], policy=path.rename(path.with_suffix(".yaml")), gap=False
    ),
    ".table": lambda path: ap.evaluate(ap.load("inventory", {"capacity": 1}), path.rename(path.with_suffix(".csv"))),
}


def damaged(text, rng):
    tokens = re.findall(r"[\w.]+|\s+|.", text)
    for _ in range(rng.randint(1, 3)):
        at, kind = rng.randrange(len(tokens)), rng.random()
        if kind < 0.8:
            tokens[at] = rng.choice(JUNK if kind < 0.5 else tokens)
        else:
            tokens[at : at + rng.randrange(12)] = [rng.choice(JUNK)]
    return "".join(tokens)


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_files(write, name):
    rng, refused = random.Random(name), 0
    write(SAMPLES["model.tra"], "model.tra")
    for _ in range(ROUNDS):
        path = write((text := damaged(SAMPLES[name], rng)).encode(), name)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ap.ModelWarning)
                READERS.get(path.suffix, ap.load)(path)
        except (ap.ModelError, ap.NotApplicable) as error:
            assert re.search(rf"{path.stem}|inventory.yaml|parameter", str(error)), text
            refused += 1
        except Exception as error:
            pytest.fail(f"{error!r} on\n{text}")
    assert 0 < refused < ROUNDS
