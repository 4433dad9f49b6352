/* The verbs. Each takes its own name as argv[0], and returns the exit status. */
#pragma once

int cmd_cc(int argc, char **argv);
int cmd_record(int argc, char **argv);
int cmd_info(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_script(int argc, char **argv);
int cmd_export(int argc, char **argv);
