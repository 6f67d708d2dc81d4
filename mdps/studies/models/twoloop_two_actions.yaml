# Two Loop with both actions in every state, as in the paper's control experiments.
# Where there is no choice they are the same, which halves the updates that each one gets.
name: Two Loop
variables: {position: 0..8}
start: {position: "uniform(0, 8)"}
let:
  onward: 0 if position in [4, 8] else position + 1
actions:
  left:
    reward: (position == 0) + 2 * (position == 8)
    next: {position: onward}
  right:
    reward: 2 * (position == 8)
    next: {position: 5 if position == 0 else onward}
