/* The registers of Intel's architectural counters (Intel SDM vol. 4, "Architectural MSRs"). */
#pragma once

#include "drivers/pmu/evtsel.h"

#define IA32_PMC0                 0x0c1 /* a write takes 32 bits and sign-extends them */
#define IA32_PERFEVTSEL0          0x186
#define IA32_FIXED_CTR0           0x309
#define IA32_PERF_CAPABILITIES    0x345
#define FW_WRITE                  BIT(13)
#define IA32_FIXED_CTR_CTRL       0x38d /* four bits a counter */
#define FIXED_OS                  1u
#define FIXED_USR                 2u
#define FIXED_PMI                 8u
#define IA32_PERF_GLOBAL_STATUS   0x38e
#define IA32_PERF_GLOBAL_CTRL     0x38f
#define IA32_PERF_GLOBAL_OVF_CTRL 0x390
#define IA32_A_PMC0               0x4c1 /* IA32_PMC0 at full width */
