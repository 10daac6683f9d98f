# A contest problem in C. Each answer is compiled once, and then runs on every case in one sandbox.
# The expected output never enters the sandbox, so no answer can read it.
#
#   sandloop run examples/contest/job.yaml
#   sandloop run examples/contest/job.yaml --set all_cases=true --out runs/partial-credit
name: contest
tasks: problems.jsonl
samples: answers.jsonl
sandbox: {memory: 256M}
files:
  main.c: "{{source}}"
build:
  - {run: [gcc, -O2, -o, main, main.c], timeout: 60s}
cases: tests
run: [./main]
stdin: "{{case.input}}"
timeout: "{{task.time_limit}}"
pass: {stdout_equals: "{{case.output}}", compare: tokens}
