/* What is written from the command's tables when sandloop is built. Each goes to stdout. */
#ifndef SL_MANUAL_H
#define SL_MANUAL_H

void write_man_page(void);
void write_bash_completion(void);
void write_zsh_completion(void);
void write_fish_completion(void);

#endif
