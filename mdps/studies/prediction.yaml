# Evaluate the 50/50 policy, following it or one that goes left nine times in ten.
name: Prediction on Two Loop
model: twoloop
steps: 10000
runs: 30
seed: 0
metrics: [mean_value_error, mean_squared_gain_error, value_error, absolute_error, gain]
curve: value_error
settings:
  policy: uniform
  decay: 0.9995
  alpha: [0.025, 0.05, 0.1, 0.2, 0.4]
  eta: [0.125, 0.25, 0.5, 1, 2]
methods:
  - {algorithm: differential-td, label: Differential TD}
  - {algorithm: average-cost-td, label: Average Cost TD}
  - {algorithm: differential-td, label: Off-policy Differential TD, behaviour: mostly_left}
