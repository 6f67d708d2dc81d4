# Off-policy evaluation with six features: four that interpolate along the chain, and one for each action.
name: Gains on the Boyan chain
model: boyan
mode: plan
steps: 200000
runs: 30
seed: 0
metrics: [gain_error, gain]
curve: gain
settings:
  policy: [p10, p30, p50, p70, p90]
  behaviour: uniform
  features: ["[max(1 - abs(position / 4 - k), 0) for k in range(4)]", steps == 1, steps == 2]
methods:
  - {algorithm: diff-gq1, label: Diff-GQ1}
  - {algorithm: diff-gq2, label: Diff-GQ2}
  - {algorithm: gradient-dice, label: GradientDICE}
