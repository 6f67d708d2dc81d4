name: Two States
description: Both states lead to the second and pay nothing, so the gain and all values are 0.
variables: {x: [1, 8]}
actions:
  go: {next: {x: 8}}
