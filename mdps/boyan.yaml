name: Boyan Chain
description: >
  The average-reward chain of Zhang, Wan, Sutton and Whiteson (2021). One action moves down 1 and pays 1, the other
  moves down 2 and pays 2, and state 0 jumps anywhere. A policy that takes the first with probability p has gain 2 - p.
variables: {position: 0..12}
actions:
  down:
    for: {steps: 1..2}
    let: {anywhere: "uniform(0, 12)"}
    reward: steps
    next: {position: "anywhere if position == 0 else max(position - steps, 0)"}
policies:
  p10: [{do: {down(steps=1): 0.1, down(steps=2): 0.9}}]
  p30: [{do: {down(steps=1): 0.3, down(steps=2): 0.7}}]
  p50: [{do: {down(steps=1): 0.5, down(steps=2): 0.5}}]
  p70: [{do: {down(steps=1): 0.7, down(steps=2): 0.3}}]
  p90: [{do: {down(steps=1): 0.9, down(steps=2): 0.1}}]
