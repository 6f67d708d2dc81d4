# With one feature and these frequencies, the expected semi-gradient update has the eigenvalues 2 and 3.
name: Divergence with a feature
model: models/two_states.yaml
mode: plan
steps: 8000
runs: 30
seed: 0
force: true
metrics: [gain_error]
curve: gain_error
settings:
  features: x
  sampling: {x=1: 6, x=8: 1}
  initial_values: 1
  initial_gain: 1
  alpha: [0.005, 0.01]
methods:
  - {algorithm: differential-td, label: Semi-gradient Differential TD, eta: 1}
  - {algorithm: diff-gq1, label: Diff-GQ1}
  - {algorithm: diff-gq2, label: Diff-GQ2}
