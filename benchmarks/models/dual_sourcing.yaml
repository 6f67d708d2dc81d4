# A regular supplier with a lead time, and a dear one that delivers at once. Unmet demand waits, up to a point.
name: Dual sourcing
parameters: {lead: 5, most: 8, room: 20, premium: 5, penalty: 19}
variables:
  stock: -room..room
  due: {size: lead - 1, values: 0..most}
start: {stock: 0}
actions:
  order:
    for: {regular: 0..most, express: 0..most}
    let:
      demand: uniform(0, 8)
      pipeline: due + [regular]
      left: stock + express - demand
    cost: premium * express + max(left, 0) + penalty * max(-left, 0)
    next:
      stock: max(min(left + pipeline[0], room), -room)
      due: pipeline[1:]
