/* The commands. Each gets the command line from its own name on, and returns the exit status. */
#pragma once

/* Of every command but `run`, which passes on the program's status. */
enum { EXIT_FOUND_SOMETHING = 1, EXIT_BAD_INPUT = 2 };

int command_run(int argc, char **argv);
int command_report(int argc, char **argv);
int command_recover(int argc, char **argv);
int command_inspect(int argc, char **argv);
int command_device(int argc, char **argv);
int command_occupancy(int argc, char **argv);
int command_check(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_predict(int argc, char **argv);
int command_train(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_doctor(int argc, char **argv);
