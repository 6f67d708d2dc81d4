# Drifting left is certain and pays a little at the bank. Swimming right can fail, and pays well at the far end.
# The optimal gain is 472392/526505.
name: RiverSwim
start: {0: 1/6, 1: 1/6, 2: 1/6, 3: 1/6, 4: 1/6, 5: 1/6}
states:
  0:
    left: {reward: 0.005, to: 0}
    right: {to: {0: 0.1, 1: 0.9}}
  1:
    left: {to: 0}
    right: {to: {0: 0.05, 1: 0.05, 2: 0.9}}
  2:
    left: {to: 1}
    right: {to: {1: 0.05, 2: 0.05, 3: 0.9}}
  3:
    left: {to: 2}
    right: {to: {2: 0.05, 3: 0.05, 4: 0.9}}
  4:
    left: {to: 3}
    right: {to: {3: 0.05, 4: 0.05, 5: 0.9}}
  5:
    left: {to: 4}
    right:
      outcomes:
        - {to: 4, p: 0.05}
        - {to: 5, p: 0.95, reward: 1}
