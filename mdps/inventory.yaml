# Order each morning, sell during the day, and lose the demand that you cannot meet.
name: Inventory
parameters: {capacity: 20, mean_demand: 4}
variables:
  stock: 0..capacity
start: {stock: 0}
actions:
  order:
    for: {units: 0..capacity}
    when: stock + units <= capacity
    let:
      demand: poisson(mean_demand)
      sold: min(demand, stock + units)
    reward: 8 * sold - 2 * units - 4 * (units > 0) - stock
    next:
      stock: stock + units - sold
policies:
  fill_up:
    - do: order(units=capacity - stock)
