# After Sapirshtein, Sompolinsky and Zohar (2016). The miner wants the greatest share of the accepted blocks: a ratio
# of two long-run totals. So its own accepted blocks are the reward, and all accepted blocks are the duration.
name: Selfish mining
parameters: {alpha: 0.35, gamma: 0, longest: 95}
variables:
  own: 0..longest       # blocks in the secret branch
  others: 0..longest    # and in the public one
  race: [late, possible, running]
where: race != running or 0 < others <= own
start: {own: 1}
let:
  has_room: max(own, others) < longest
actions:
  adopt:
    when: others > 0
    let: {finds: bernoulli(alpha)}
    duration: others
    next: {own: finds, others: 1 - finds, race: late}
  override:
    when: own > others
    let: {finds: bernoulli(alpha)}
    reward: others + 1
    duration: others + 1
    next: {own: own - others - 1 + finds, others: 1 - finds, race: late if finds else possible}
  wait:
    when: has_room and race != running
    let: {finds: bernoulli(alpha)}
    duration: 0
    next: {own: own + finds, others: others + 1 - finds, race: late if finds else possible}
  match:
    when: has_room and race != late and 0 < others <= own
    let:
      finds: bernoulli(alpha)
      wins: bernoulli(0 if finds else gamma)   # the others build on the miner's branch
    reward: wins * others
    duration: wins * others
    next:
      own: own + finds - wins * others
      others: others if finds else 1 if wins else others + 1
      race: running if finds else possible
policies:
  honest:
    - {when: own > others, do: override}
    - {when: others > 0, do: adopt}
    - do: wait
