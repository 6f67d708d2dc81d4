# A semi-Markov model: a machine wears as it runs, and overhauls and repairs take days of their own.
name: Machine maintenance
parameters:
  output: [10, 9, 6]           # a day, by condition
  wear: [0.1, 0.2, 0.3]        # the chance of getting one step worse in a day
variables:
  condition: [good, fair, poor, broken]
actions:
  run:
    when: condition != broken
    let:
      worse: bernoulli(wear[condition])
    reward: output[condition]
    next: {condition: condition + worse}
  overhaul:
    when: condition in [fair, poor]
    duration: 2
    reward: -5
    next: {condition: good}
  repair:
    when: condition == broken
    duration: 6
    reward: -40
    next: {condition: good}
