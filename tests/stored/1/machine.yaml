format: 1
name: Machine
start: working
states:
  working:
    run: {reward: 3, to: {working: 0.9, broken: 0.1}}
    service: {reward: 1, to: working}
  broken:
    repair: {outcomes: [{to: working, p: 0.8, reward: -6}, {to: broken, p: 0.2, reward: -1}]}
policies:
  careful:
    working: service
    broken: repair
  mixed:
    working: {run: 0.5, service: 0.5}
    broken: repair
