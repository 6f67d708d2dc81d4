# One repairer restores one machine a period. Output falls with wear.
name: One repairer for many machines
parameters: {count: 8, broken: 4}
variables:
  wear: {size: count, values: 0..broken}
let:
  worn: "[bernoulli(0.08 + 0.01 * k) for k in range(count)]"
  older: "[min(w + d, broken) for w, d in zip(wear, worn)]"
  output: sum(1 - (w / broken) ** 2 for w in wear)
actions:
  rest:
    reward: output
    next: {wear: older}
  repair:
    for: {machine: 0..count - 1}
    when: wear[machine] > 0
    reward: output - 1.5
    next:
      wear: "[0 if k == machine else older[k] for k in range(count)]"
