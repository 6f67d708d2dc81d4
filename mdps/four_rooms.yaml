name: Four Rooms
description: >
  The grid of Sutton, Precup and Singh (1999), as a continuing task after Wan, Naik and Sutton (2021). Entering the goal
  pays 1 and leads back to the top left corner. Each room has an option to each of its two hallways.
parameters: {goal_row: 10, goal_col: 8, slip: 0}
variables: {row: 1..11, col: 1..11}
# Walls run down column 6, along row 6 on its left and along row 7 on its right. Each has a hallway.
where: "(col != 6 or row in [3, 10]) and (row != 6 or col > 6 or col == 2) and (row != 7 or col < 6 or col == 9)"
let:
  north: row == 3 and col == 6
  south: row == 10 and col == 6
  west: row == 6 and col == 2
  east: row == 7 and col == 9
  north_west: row < 6 and col < 6
  north_east: row < 7 and col > 6
  south_west: row > 6 and col < 6
  south_east: row > 7 and col > 6
actions:
  move:
    for: {way: [up, down, left, right]}
    let:
      turn: choice([0, 1, 2, 3], [1 - slip, slip / 3, slip / 3, slip / 3])
      went: (way + turn) % 4
      r: row + (went == 1) - (went == 0)
      c: col + (went == 3) - (went == 2)
      is_open: >
        1 <= r <= 11 and 1 <= c <= 11 and
        (c != 6 or r in [3, 10]) and (r != 6 or c > 6 or c == 2) and (r != 7 or c < 6 or c == 9)
      arrives: r == goal_row and c == goal_col
    reward: arrives
    next:
      row: 1 if arrives else r if is_open else row
      col: 1 if arrives else c if is_open else col
options:
  nw_north:
    start: north_west or west
    stop: not north_west
    policy: &to_north
      - {when: row < 3, do: move(way=down)}
      - {when: row > 3, do: move(way=up)}
      - {when: col < 6, do: move(way=right)}
      - {do: move(way=left)}
  nw_west:
    start: north_west or north
    stop: not north_west
    policy: &to_west
      - {when: col < 2, do: move(way=right)}
      - {when: col > 2, do: move(way=left)}
      - {when: row < 6, do: move(way=down)}
      - {do: move(way=up)}
  se_east:
    start: south_east or south
    stop: not south_east
    policy: &to_east
      - {when: col < 9, do: move(way=right)}
      - {when: col > 9, do: move(way=left)}
      - {when: row < 7, do: move(way=down)}
      - {do: move(way=up)}
  se_south:
    start: south_east or east
    stop: not south_east
    policy: &to_south
      - {when: row < 10, do: move(way=down)}
      - {when: row > 10, do: move(way=up)}
      - {when: col < 6, do: move(way=right)}
      - {do: move(way=left)}
  ne_north: {start: north_east or east, stop: not north_east, policy: *to_north}
  ne_east: {start: north_east or north, stop: not north_east, policy: *to_east}
  sw_west: {start: south_west or south, stop: not south_west, policy: *to_west}
  sw_south: {start: south_west or west, stop: not south_west, policy: *to_south}
