prompt: src/stem.sh should print a file's name without its folder or its last extension.
program: src/stem.sh
