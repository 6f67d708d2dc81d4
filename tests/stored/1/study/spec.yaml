name: Stored
model: machine
steps: 10
runs: 2
metrics: [mean_reward]
methods:
  - {algorithm: differential-q, alpha: [0.1, 0.2]}
