#!/bin/sh
# grade.sh PROGRAM: write the share of the checks that it passes, each an argument and an output.
# The checks are read and removed before the program runs, and the reward is written after it ends.
# A process that the program leaves running could still replace it: see docs/grading.md.
checks=$(cat checks.tsv) && rm checks.tsv
passed=0 total=0
while IFS='	' read -r argument expected; do
    total=$((total + 1))
    [ "$(sh "$1" "$argument" </dev/null)" != "$expected" ] || passed=$((passed + 1))
done <<END
$checks
END
rm -f reward.txt
echo "$((100 * passed / total))e-2" >reward.txt
