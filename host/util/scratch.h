/* Temporary files and folders, which must not outlive the command. */
#pragma once

/* Has exit() and fatal signals remove `path`, if it is still there. The newest goes first, so name
 * a folder before its files. Signals that the caller handles or ignores are left to it. */
void remove_at_exit(const char *path);
