# HumanEval (github.com/openai/human-eval), graded as its own harness grades it.
#
#   sandloop run examples/humaneval/job.yaml --tasks HumanEval.jsonl.gz --samples samples.jsonl
#
# A sample is {"task_id": "HumanEval/0", "completion": "    return ...\n"}.
name: humaneval
id: task_id
files:
  program.py: |
    {{task.prompt}}{{completion}}
    {{task.test}}
    check({{task.entry_point}})
# As in that harness, stdin cannot be read, and a block under `if __name__ == "__main__"` is skipped.
run:
  - python3
  - -c
  - |
    import sys
    sys.stdin.close()
    exec(compile(open("program.py", "rb").read(), "program.py", "exec"), {})
    print("{{attempt.nonce}}", file=sys.__stdout__)
timeout: 3s
pass:
  stdout_contains: "{{attempt.nonce}}" # so that exiting with 0 before the tests does not pass
k: [1, 10, 100]
