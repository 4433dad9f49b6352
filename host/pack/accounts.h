/* The guest's /etc/passwd and /etc/group. Images get shared, so these say as little as will do. */
#pragma once

#include "host/pack/pack.h"

/* Names the user, and the owners of all that is packed so far. A file that is packed already stays
 * the host's. */
void pack_accounts(struct pack *pack);
