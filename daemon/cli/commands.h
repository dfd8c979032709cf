/* The subcommands of `aerostat`. Each gets its own name as argv[0] and returns an exit code. */
#pragma once

enum exit_code {
    EXIT_OK = 0,
    EXIT_PROBLEM = 1, /* bad input, a refused request, or a finding of `doctor` */
    EXIT_USAGE = 2,
    EXIT_NO_DAEMON = 3,
};

int command_status(int argc, char **argv);
int command_top(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_pause(int argc, char **argv);
int command_resume(int argc, char **argv);
int command_release(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_report(int argc, char **argv);
int command_fits(int argc, char **argv);
int command_replay(int argc, char **argv);
int command_fit(int argc, char **argv);
