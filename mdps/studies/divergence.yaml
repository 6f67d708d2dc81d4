# RVI Q's reference lies in a state that the trajectory soon leaves for good. That is refused unless forced.
name: Divergence on Transient
model: models/transient_two_actions.yaml
steps: 1000
runs: 30
seed: 0
metrics: [largest_value, gain]
curve: largest_value
settings: {alpha: 0.01, epsilon: 1}
methods:
  - {algorithm: differential-q, label: Differential Q, eta: 1}
  - {algorithm: rvi-q, label: RVI Q, reference: 0/linger, force: true}
