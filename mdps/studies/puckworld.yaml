# The paper's experiment with tiles. Differential Q has eta; RVI Q has a reference, here the mean or the first state.
name: Control on PuckWorld
model: puckworld
steps: 400000
runs: 10
seed: 0
metrics: [mean_reward, late_reward, gain]
curve: recent_reward
settings:
  features: {tiles: 1, tilings: 16}
  epsilon: 0.1
  alpha: [0.00125, 0.0025, 0.005, 0.01, 0.02, 0.04]
methods:
  - {algorithm: differential-q, label: Differential Q, eta: [0.1, 0.5, 1]}
  - {algorithm: rvi-q, label: RVI Q, reference: [mean, first/left]}
