# Rewards for a trainer, over a pipe: see train.py. Each row brings its own program and cases.
name: trainer
files: {main.py: "{{program}}"}
cases: cases
all_cases: true # so the reward is the share of the cases that pass
run: [python3, main.py]
stdin: "{{case.x}}"
timeout: 10s
pass: {stdout_equals: "{{case.y}}", compare: tokens}
