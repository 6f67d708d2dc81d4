# A perishable product with a lead time. The oldest is used first, and what is left of it is thrown away.
name: Perishables with a lead time
parameters: {life: 4, lead: 3, most: 10}
variables:
  shelf: {size: life, values: 0..most}
  due: {size: lead - 1, values: 0..most}
actions:
  order:
    for: {units: 0..most}
    let:
      demand: poisson(4)
      pipeline: due + [units]
      left: "[max(shelf[k] - max(demand - sum(shelf[k + 1:]), 0), 0) for k in range(life)]"
    cost: 3 * units + 5 * max(demand - sum(shelf), 0) + 7 * left[-1] + sum(left[:-1]) / 4
    next:
      shelf: pipeline[:1] + left[:-1]
      due: pipeline[1:]
