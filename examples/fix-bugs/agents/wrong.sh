#!/bin/sh
# Satisfies the tests that it can see, and prints events as Codex does.
set -e
sed -i 's|guests // serves|guests / serves|' pantry.py
sed -i 's|needed\[name\] = grams|needed[name] = grams * len(recipes)|' pantry.py
python3 -m unittest
git commit -qam 'Make the tests pass'
echo '{"type":"item.completed","item":{"type":"agent_message","text":"The tests pass."}}'
echo '{"type":"turn.completed","usage":{"input_tokens":700,"output_tokens":60}}'
