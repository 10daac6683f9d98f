# Three small Python tasks with four answers each. Six answers are right, three are wrong,
# one never ends, and two exit with status 0 before the tests run.
name: demo
tasks: tasks.jsonl
samples: samples.jsonl
files:
  main.py: |
    {{answer|code}}
    {{tests|lines}}
    print("{{attempt.nonce}}")
run: [python3, main.py]
timeout: 3s
pass:
  stdout_contains: "{{attempt.nonce}}" # printed only if every test was reached
k: [1, 2]
