# Customers of four priorities ask for one of ten servers (Sutton and Barto, example 10.2, with the order of
# events of Wan, Naik and Sutton, ICML 2021: servers come free before the decision takes effect).
name: Access-Control
parameters: {servers: 10, release: 0.06}
variables:
  free: 0..servers
  priority: [1, 2, 4, 8]
start: {free: servers, priority: "choice([1, 2, 4, 8])"}
let:
  released: binomial(servers - free, release)
  available: free + released
  arriving: choice([1, 2, 4, 8])
actions:
  reject:
    next: {free: available, priority: arriving}
  accept:
    reward: priority if available > 0 else 0
    next: {free: "max(available - 1, 0)", priority: arriving}
policies:
  accept_all:
    - do: accept
