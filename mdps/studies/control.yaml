# How much do the settings matter? Differential Q has eta; RVI Q has a reference, of which every pair is tried.
name: Control on Access-Control
model: access_control
steps: 80000
runs: 30
seed: 0
metrics: [mean_reward, late_reward, gain]
curve: recent_reward
settings:
  epsilon: 0.1
  alpha: [0.0015625, 0.00625, 0.025, 0.1, 0.4]
methods:
  - {algorithm: differential-q, label: Differential Q, eta: [0.125, 0.25, 0.5, 1, 2]}
  - {algorithm: rvi-q, label: "RVI Q, one pair", reference: pairs}
  - {algorithm: rvi-q, label: "RVI Q, whole table", reference: [mean, max]}
