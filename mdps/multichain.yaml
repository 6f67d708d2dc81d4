# The gain depends on where you are: 2 at the start and in the city, 1 in the village.
# No one-off payment, however large, makes up for a lower rate.
name: Multichain
states:
  crossroads:
    take_the_money: {reward: 10000, to: village}
    walk_on: {to: city}
  village:
    work: {reward: 1, to: village}
  city:
    work: {reward: 2, to: city}
