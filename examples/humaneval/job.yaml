# HumanEval (github.com/openai/human-eval), graded as its own harness grades it.
#
#   sandloop run examples/humaneval/job.yaml --tasks HumanEval.jsonl.gz --samples samples.jsonl
#
# A sample is {"task_id": "HumanEval/0", "completion": "    return ...\n"}.
name: humaneval
id: task_id
files:
  # As in that harness, stdin cannot be read, and `if __name__ == "__main__"` does not hold.
  program.py: |
    __name__ = "builtins"; __import__("sys").stdin.close()
    {{task.prompt}}{{completion}}
    {{task.test}}
    check({{task.entry_point}})
    __import__("sys").__stdout__.write("{{attempt.nonce}}\n")
run: [python3, program.py]
warm: auto # Python starts once; see docs/warm.md
preload: [typing, collections, re, math]
timeout: 3s
pass:
  stdout_contains: "{{attempt.nonce}}" # so that exiting with 0 before the tests does not pass
k: [1, 10, 100]
