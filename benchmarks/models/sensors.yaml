# Two channels for many sensors. A message may be lost, and information ages.
name: Scheduling sensors
parameters: {count: 6, oldest: 10, channels: 2}
variables:
  age: {size: count, values: 1..oldest}
actions:
  poll:
    for: {asked: {size: count, values: [0, 1]}}
    when: sum(asked) <= channels
    let:
      heard: "[bernoulli(asked[k] * (0.9 - k / 10)) for k in range(count)]"
    cost: sum((1 + k / 2) * age[k] for k in range(count))
    next:
      age: "[1 if h else min(a + 1, oldest) for a, h in zip(age, heard)]"
