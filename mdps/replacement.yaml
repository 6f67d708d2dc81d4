# A cost model: an ageing van costs more to run each year. When should it go?
name: Replacement
states:
  new:
    keep: {cost: 1, to: {used: 0.9, old: 0.1}}
  used:
    keep: {cost: 3, to: {used: 0.5, old: 0.5}}
    replace: {cost: 9, to: new}
  old:
    keep: {cost: 7, to: old}
    replace: {cost: 11, to: new}
