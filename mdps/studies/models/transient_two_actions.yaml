# The Transient model with both actions in the absorbing state too, as in the paper.
name: Transient
states:
  0:
    linger:
      outcomes:
        - {to: 0, p: 0.9, reward: 1}
        - {to: 1, p: 0.1}
    leave: {reward: -10, to: 1}
  1:
    linger: {reward: 2, to: 1}
    leave: {reward: 2, to: 1}
