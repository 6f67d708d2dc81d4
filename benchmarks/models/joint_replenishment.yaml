# Products share the cost of a delivery, and a warehouse.
name: Joint replenishment
parameters: {count: 4, shelf: 14, warehouse: 40}
variables:
  stock: {size: count, values: 0..shelf}
actions:
  order:
    for: {units: {size: count, values: 0..6}}
    when: all(stock[k] + units[k] <= shelf for k in range(count)) and sum(stock) + sum(units) <= max(warehouse, sum(stock))
    let:
      demand: "[poisson(1 + k / 2) for k in range(count)]"
      left: "[s + u - d for s, u, d in zip(stock, units, demand)]"
    cost: 25 * any(units) + sum(4 * (u > 0) for u in units) + sum(max(x, 0) + 15 * max(-x, 0) for x in left)
    next:
      stock: "[max(x, 0) for x in left]"
