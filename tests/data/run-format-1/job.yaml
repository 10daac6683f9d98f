tasks: [{id: 1, limits: [1, 2]}, {id: b, limits: [2, 2]}, {id: c, limits: [2, 1]}]
samples: [{id: 1, n: 1}, {id: b, n: 1}, {id: c, n: 1}, {id: 1, n: 0}, {id: b, n: 2}, {id: c, n: 0}]
cases: limits
all_cases: true
matrix:
  strict: {run: [test, "{{n}}", -lt, "{{case}}"]}
  equal: {run: [test, "{{n}}", -ge, "{{case}}"]}
