# Tests in a list, and answers as a chat model writes them: prose around a fenced block.
#
#   sandloop run examples/chat/job.yaml
name: chat
tasks: tasks.jsonl
samples: samples.jsonl
files:
  main.py: |
    {{choices.0.message.content|code}}
    {{task.tests|lines}}
    print("{{attempt.nonce}}")
run: [python3, main.py]
timeout: 10s
pass: {stdout_contains: "{{attempt.nonce}}"}
k: [1, 2]
