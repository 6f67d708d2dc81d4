# A clinic books requests into the next days, or sends them elsewhere. Later slots cost more, and some patients cancel.
name: Advance booking
parameters: {horizon: 5, slots: 6, most: 9}
variables:
  booked: {size: horizon, values: 0..slots}
  requests: 0..most
actions:
  book:
    for: {into: {size: horizon, values: 0..3}}
    when: sum(into) <= requests and all(b + n <= slots for b, n in zip(booked, into))
    let:
      kept: "[binomial(booked[k] + into[k], 95%) for k in range(1, horizon)]"
      arrivals: poisson(5)
    cost: sum(k * k * into[k] for k in range(horizon)) + 30 * (requests - sum(into))
    next:
      booked: kept + [0]
      requests: min(arrivals, most)
