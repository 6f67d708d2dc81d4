# One queue in continuous time. Waiting customers cost, and so does a faster server.
name: Service-rate control
parameters: {size: 50, arrival: 1}
variables: {queue: 0..size}
actions:
  serve:
    for: {speed: [1, 2, 4]}
    cost_rate: queue + speed ** 2 / 2
    outcomes:
      - {rate: arrival, when: queue < size, next: {queue: queue + 1}}
      - {rate: speed, when: queue > 0, next: {queue: queue - 1}}
policies:
  threshold:
    - when: queue < 3
      do: serve(speed=1)
    - do: serve(speed=4)
