# Every policy ends in state 1 and gains 2, so only the bias, (-11, 0), tells the actions apart.
# RVI Q diverges here if its reference lies in state 0. (Wan, Naik and Sutton, ICML 2021.)
name: Transient
states:
  0:
    linger:
      outcomes:
        - {to: 0, p: 0.9, reward: 1}
        - {to: 1, p: 0.1}
    leave: {reward: -10, to: 1}
  1:
    stay: {reward: 2, to: 1}
