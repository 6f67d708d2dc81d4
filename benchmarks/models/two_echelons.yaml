# A warehouse buys with a lead time, and ships to a shop with another. Unmet demand is lost.
name: Two echelons
parameters: {supply_lead: 3, shipping_lead: 3, most: 6, room: 18}
variables:
  shop: 0..room
  shipped: {size: shipping_lead - 1, values: 0..most}
  warehouse: 0..room
  bought: {size: supply_lead - 1, values: 0..most}
actions:
  plan:
    for: {ship: 0..most, buy: 0..most}
    when: ship <= warehouse
    let:
      demand: poisson(3)
      to_shop: shipped + [ship]
      to_warehouse: bought + [buy]
    cost: 2 * max(shop - demand, 0) + 15 * max(demand - shop, 0) + (warehouse - ship) + 4 * (buy > 0)
    next:
      shop: min(max(shop - demand, 0) + to_shop[0], room)
      shipped: to_shop[1:]
      warehouse: min(warehouse - ship + to_warehouse[0], room)
      bought: to_warehouse[1:]
