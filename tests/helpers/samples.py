"""Small inputs that several tests read, and damage."""

import warnings

import numpy as np

import avgrl_plan as ap

# The forest of the MDP toolboxes: waiting is best, and earns 4 in the oldest state, 0.81 of the time.
P = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])


R = np.array([[0, 0], [0, 1], [4, 2.0]])


CSV = (
    "state,action,next_state,probability,reward\non,x,on,0.9,3\non,x,off,0.1,3\noff,x,on,0.5,-1.5\noff,x,off,0.5,-1.5\n"
)


DRN = """\
// A comment
@type: MDP
@parameters

@reward_models
time power
@nr_states
2
@model
state 0 [1, 0] "a label"
\taction go [0, 4]
\t\t0 : 1/2
\t\t1 : 1/2
\taction go [0, 1]
\t\t0 : 1
state 1 [1, 1] init
\taction __NOLABEL__ [0, 0]
\t\t0 : 1
"""


STEPS = "0 0 0 0.5 go\n0 0 1 0.5 go\n0 1 0 1\n1 0 0 1\n"


def gain(mdp):
    return ap.solve(mdp).start_gain


def round_trip(mdp, path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ap.ModelWarning)
        ap.save(mdp, path)
    return ap.load(path)


GRID = """
parameters: {n: 2}
variables: {a: 0..n, b: 0..n}
where: a + b <= n
start: {a: "uniform(0, 1)", b: a}
let: {room: n - a - b}
actions:
  swap:
    next: {a: b, b: a}
  add:
    for: {k: 1..n}
    when: k <= room
    reward: k
    next: {a: a + k}
policies:
  fill:
    - {when: room > 0, do: add(k=room)}
    - do: swap
"""


def paying(expression, lets="{}"):
    return f"""
parameters: {{lambda: 2, half: 1/2, table: [[1, 2], [3, 4, 5]], share: 29%}}
variables: {{x: 0..3, mood: [calm, cross]}}
actions:
  act:
    let: {lets}
    reward: "{expression}"
"""
