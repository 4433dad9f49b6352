/* Register names are those of National Semiconductor's PC16550D data sheet. */
#include "drivers/uart.h"

#include "arch/x86/tsc.h"

enum {
    RBR = 0,
    THR = 0,
    DLL = 0,
    IER = 1,
    DLM = 1,
    IIR = 2,
    FCR = 2,
    LCR,
    MCR,
    LSR
};

#define IIR_FIFOS_ENABLED 0xc0
#define FCR_ENABLE        0x01
#define LCR_8N1           0x03
#define LCR_DLAB          0x80
#define MCR_DTR_RTS       0x03
#define LSR_DR            0x01
#define LSR_THRE          0x20 /* the transmit FIFO is empty */
#define LSR_TEMT          0x40 /* and so is the shift register */
#define NO_DEVICE         0xff

#define BASE_BAUD 115200
#define STUCK_NS  (30 * NS_PER_SECOND)

static uint16_t base;
static size_t fifo_size;
static bool stuck;

void uart_init(uint16_t port, uint32_t baud)
{
    const uint32_t divisor = BASE_BAUD / baud;

    base = port;
    outb(base + IER, 0);
    outb(base + LCR, LCR_DLAB);
    outb(base + DLL, (uint8_t)divisor);
    outb(base + DLM, (uint8_t)(divisor >> 8));
    outb(base + LCR, LCR_8N1);
    outb(base + FCR, FCR_ENABLE);
    outb(base + MCR, MCR_DTR_RTS);
    fifo_size = (inb(base + IIR) & IIR_FIFOS_ENABLED) == IIR_FIFOS_ENABLED ? 16 : 1;
}

static bool wait_slowly(uint8_t status)
{
    for (const uint64_t deadline = tsc_after(STUCK_NS); !stuck && !(inb(base + LSR) & status);)
        stuck = !tsc_wait(deadline);
    return !stuck;
}

bool uart_write(const char *data, size_t size)
{
    while (size) {
        const size_t burst = min_u64(size, fifo_size);

        if (!(inb(base + LSR) & LSR_THRE) && !wait_slowly(LSR_THRE))
            break;
        outsb(base + THR, data, burst);
        data += burst;
        size -= burst;
    }
    return !stuck;
}

void uart_flush(void)
{
    wait_slowly(LSR_TEMT);
}

int uart_read(void)
{
    const uint8_t status = inb(base + LSR);

    return status != NO_DEVICE && status & LSR_DR ? inb(base + RBR) : -1;
}
