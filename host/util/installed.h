/* The files that come with the command: the stock image, and the kit that `cc` links with. */
#pragma once

/* The path of `name`, beside the command in a build or in ../lib/nmiprof when installed; NULL if
 * it is in neither. g_free() it. */
char *installed_path(const char *name);

/* The same, but dies if it is missing. */
char *installed_path_or_die(const char *name);
