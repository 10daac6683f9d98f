# A folder of task folders, with tests that an answer never sees. An answer is a shell script that
# edits the task's files. Only its src/ is carried to the fresh sandbox where the tests run.
#
#   sandloop run examples/hidden-tests/job.yaml
name: hidden-tests
tasks: tasks
samples: answers.jsonl
copy: {src: "{{dir}}/src"}
files: {answer.sh: "{{script}}"}
run: [sh, answer.sh]
timeout: 10s
grade:
  fresh: true
  carry: [src]
  copy: {checks.tsv: "{{dir}}/checks.tsv", grade.sh: grade.sh}
  run: [sh, grade.sh, "{{task.program}}"]
  pass: {exit: 0} # a reward counts only if grade.sh could write it
  reward: reward.txt
collect: [src]
