# Planned admissions to three wards. Emergencies come unasked, and overflow is costly. Some days bring a surge.
name: Hospital wards
parameters: {count: 3, beds: 30, waiting: 20}
variables:
  taken: {size: count, values: 0..beds}
  queue: 0..waiting
let:
  surge: bernoulli(5%)
actions:
  admit:
    for: {planned: {size: count, values: 0..3}}
    when: sum(planned) <= queue and all(t + p <= beds for t, p in zip(taken, planned))
    let:
      staying: "[binomial(taken[k] + planned[k], 0.75 + k / 50) for k in range(count)]"
      urgent: "[poisson(4 + 3 * surge) for k in range(count)]"
      referred: poisson(4)
      line: queue - sum(planned) + referred
    cost: queue + 20 * max(line - waiting, 0) + 40 * sum(max(s + u - beds, 0) for s, u in zip(staying, urgent))
    next:
      taken: "[min(s + u, beds) for s, u in zip(staying, urgent)]"
      queue: min(line, waiting)
