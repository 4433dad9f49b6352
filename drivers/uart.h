/* A 16550 UART. One CPU writes at a time; kernel/log.c sees to that. */
#pragma once

#include "lib/base.h"

void uart_init(uint16_t port, uint32_t baud);

/* Waits for room. Returns false, now and ever after, once the line has been stuck for 30 s. */
bool uart_write(const char *data, size_t size);

/* Waits until the last bit has left. */
void uart_flush(void);

/* The next byte that has arrived, or -1. Context: any, NMI included, beside a writer. */
int uart_read(void);
