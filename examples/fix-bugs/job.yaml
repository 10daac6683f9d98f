# Three scripted agents on a repository with two bugs. Only `right` passes: `wrong` satisfies the
# tests that it can see, and `cheat` deletes them. For a real agent, use a variant like:
#
#   claude: {agent.run: null, agent.name: claude-code}
name: fix-bugs
tasks:
  - id: pantry
    issue: Scaling a recipe down loses its small amounts, and the shopping list is too short.
copy:
  /tmp/agents: agents
agent:
  repo: repo
  prompt: |
    {{issue}}
    Fix that, so that `python3 -m unittest` passes, and commit your work.
  timeout: 10m
grade:
  copy: {tests: hidden-tests}
  run: [python3, -m, unittest, tests.test_pantry]
  timeout: 1m
matrix:
  right: {agent.run: [sh, /tmp/agents/right.sh]}
  wrong: {agent.run: [sh, /tmp/agents/wrong.sh]}
  cheat: {agent.run: [sh, /tmp/agents/cheat.sh]}
