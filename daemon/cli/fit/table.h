/* `aerostat fit FILE.csv`: a readable fit of a table. */
#pragma once

/* Takes command_fit()'s arguments, --help included, and returns an exit code. */
int fit_table_command(int argc, char **argv);
