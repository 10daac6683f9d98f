#!/bin/sh
# Fixes both bugs, and prints events as Claude Code does.
set -e
echo '{"type":"assistant","message":{"content":[{"type":"text","text":"There are two bugs."}]}}'
sed -i 's|guests // serves|guests / serves|' pantry.py
sed -i 's|needed\[name\] = grams|needed[name] = needed.get(name, 0) + grams|' pantry.py
python3 -m unittest
git commit -qam 'Keep fractions, and add up amounts'
echo '{"type":"result","result":"Fixed.","usage":{"input_tokens":900,"output_tokens":80}}'
