# From state 0, the left loop pays 1 at once and the right loop pays 2 at its end. Both take five steps,
# so every policy is periodic. The optimal gain is 2/5. (Wan, Naik and Sutton, ICML 2021.)
name: Two Loop
start: {0: 1/9, 1: 1/9, 2: 1/9, 3: 1/9, 4: 1/9, 5: 1/9, 6: 1/9, 7: 1/9, 8: 1/9}
states:
  0:
    left: {reward: 1, to: 1}
    right: {to: 5}
  1: {go: {to: 2}}
  2: {go: {to: 3}}
  3: {go: {to: 4}}
  4: {go: {to: 0}}
  5: {go: {to: 6}}
  6: {go: {to: 7}}
  7: {go: {to: 8}}
  8: {go: {reward: 2, to: 0}}
policies:
  left: {0: left}
  right: {0: right}
  mostly_left: {0: {left: 0.9, right: 0.1}}
