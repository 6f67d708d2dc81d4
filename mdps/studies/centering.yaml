# Differential Q finds the bias only up to a constant. The centered variant also finds that constant.
name: Centering on Two Loop
model: models/twoloop_two_actions.yaml
steps: 10000
runs: 30
seed: 0
metrics: [mean_absolute_error, absolute_error, mean_reward]
curve: absolute_error
settings: {alpha: 0.4, eta: 0.5, epsilon: 0.1}
methods:
  - algorithm: centered-differential-q
    label: Centered Differential Q
    beta: [0.025, 0.05, 0.1, 0.2, 0.4]
    kappa: [0.125, 0.25, 0.5, 1, 2]
  - {algorithm: differential-q, label: Differential Q}
