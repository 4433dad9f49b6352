/* Numbers in options. */
#pragma once

#include "lib/base.h"

/* A digit's value in any radix up to 36, or 36 for anything else. */
unsigned digit_value(char c);

/* Returns the end of the digits, or NULL if there are none or they overflow. */
const char *parse_digits(const char *text, unsigned radix, uint64_t *value);

/* The whole of `text`, in decimal or with 0x. */
bool parse_number(const char *text, uint64_t *value);

/* The same with an optional K, M or G, in either case, for powers of 1024. */
bool parse_size(const char *text, uint64_t *value);
