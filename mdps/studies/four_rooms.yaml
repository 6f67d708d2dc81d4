# Do options help? One of them passes through the first goal. None passes through the second.
name: Options in Four Rooms
models:
  - {model: four_rooms, label: Goal on a path}
  - {model: four_rooms, label: Goal in a corner, parameters: {goal_row: 11, goal_col: 7}}
steps: 200000
runs: 30
seed: 0
metrics: [mean_reward, policy_gain, gain]
curve: recent_reward
settings:
  epsilon: 0.1
  alpha: [0.03125, 0.125, 0.5]
  eta: 0.1
methods:
  - {algorithm: inter-option-differential-q, label: Actions, options: actions}
  - {algorithm: inter-option-differential-q, label: "Options, inter-option", options: only}
  - {algorithm: inter-option-differential-q, label: "Both, inter-option", options: all}
  - {algorithm: intra-option-differential-q, label: "Both, intra-option", options: all}
