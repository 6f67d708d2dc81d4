# Two queues in series share one worker, in continuous time. Jobs cost more to hold at the second,
# and an arrival that finds the first one full is lost.
name: Tandem queue
parameters: {size: 20, arrival: 1, helped: 1.2, loss: 60}
variables:
  first: 0..size
  second: 0..size
actions:
  help:
    for: {at: [front, back]}
    cost_rate: first + 1.5 * second
    outcomes:
      - {rate: arrival, when: first < size, next: {first: first + 1}}
      - {rate: arrival, when: first == size, cost: loss}
      - rate: 0.6 + helped * (at == front)
        when: first > 0 and second < size
        next: {first: first - 1, second: second + 1}
      - rate: 0.6 + helped * (at == back)
        when: second > 0
        next: {second: second - 1}
