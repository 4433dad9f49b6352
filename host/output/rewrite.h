/* Writes profiles as a log again, for `inject` and `merge`. No binary is opened. */
#pragma once

#include <stdio.h>

#include "host/profile/profile.h"

enum address_form {
    FORM_BUILD_IDS,
    FORM_ADDRESSES, /* only from a single profile that is in the other form */
};

/* Several profiles follow each other in time. They must have the same events, in any order, and
 * have been read with LOG_KEEP_OTHERS. */
void rewrite_profiles(struct profile *const *profiles, size_t count, enum address_form form,
                      FILE *out);
