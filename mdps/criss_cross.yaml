# The network of Harrison and Wein. One server divides its time between jobs that then go on to a second
# server (`onward`) and jobs that then leave (`direct`). The buffers stand for endless ones.
name: Criss-cross network
parameters: {buffer: 30, arrival: 0.6}
variables:
  onward: 0..buffer
  second: 0..buffer
  direct: 0..buffer
actions:
  serve:
    for: {kind: [feeder, leaver]}
    cost_rate: onward + second + direct
    outcomes:
      - {rate: arrival, when: onward < buffer, next: {onward: onward + 1}}
      - {rate: arrival, when: direct < buffer, next: {direct: direct + 1}}
      - rate: 2
        when: kind == feeder and onward > 0 and second < buffer
        next: {onward: onward - 1, second: second + 1}
      - {rate: 2, when: kind == leaver and direct > 0, next: {direct: direct - 1}}
      - {rate: 1, when: second > 0, next: {second: second - 1}}
policies:
  feeders_first:
    - {when: onward > 0 and second < buffer, do: serve(kind=feeder)}
    - do: serve(kind=leaver)
  leavers_first:
    - {when: direct > 0, do: serve(kind=leaver)}
    - do: serve(kind=feeder)
