# Run a machine and risk a breakdown, or service it for less. The optimal gain is 19/9.
name: Machine
states:
  working:
    run: {reward: 3, to: {working: 0.9, broken: 0.1}}
    service: {reward: 1, to: working}
  broken:
    repair:
      reward: -1                                # paid on top of the outcome's
      outcomes:
        - {to: working, p: 0.8, reward: -5}
        - {to: broken, p: 0.2}
policies:
  careful: {working: service}
  mixed: {working: {run: 1/2, service: 1/2}}
