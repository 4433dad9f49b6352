/* Jansson, for the --json outputs. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdio.h>

#include "lib/base.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

static inline void put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
}

/* Jansson's integers are signed; the few counts that are larger become reals. */
json_t *json_count(uint64_t count);
json_t *json_text(struct bytes raw);
json_t *json_lines(const GPtrArray *lines);

/* Takes the reference. */
void json_print(json_t *value, FILE *out);
