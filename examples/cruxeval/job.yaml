# CRUXEval's output prediction (github.com/facebookresearch/cruxeval).
#
#   sandloop run examples/cruxeval/job.yaml --tasks cruxeval.jsonl --samples samples.jsonl
#
# A sample is {"id": "sample_0", "completion": "[1, 2]"}: the value that f(input) should return.
#
# An answer that only repeats the call f(input) would always be right. CRUXEval's harness leaves it
# out of the task's attempts; this job fails it. Remove such samples first to get the same score.
name: cruxeval
files:
  program.py: |
    {{task.code}}
    assert {{task.output}} == {{completion}}
run:
  - python3
  - -c
  - |
    import sys
    sys.stdin.close()
    if "f(" + sys.argv[1] + ")" in sys.argv[2]:
        sys.exit("the answer repeats the call")
    exec(open("program.py", "rb").read(), {})
    print("{{attempt.nonce}}", file=sys.__stdout__)
  - "{{task.input}}"
  - "{{completion}}"
warm: auto # Python starts once; see docs/warm.md
timeout: 3s
pass:
  stdout_contains: "{{attempt.nonce}}" # so that exiting with 0 before the test does not pass
k: [1, 5]
