prompt: src/shout.sh should print its argument in capitals.
program: src/shout.sh
