/* Machine code for a test's JIT: a function that counts its argument down to 0. */
#ifdef __aarch64__
/* again: subs x0, x0, 1; b.ne again; ret */
static const unsigned countdown[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#else
/* push rbp; mov rbp, rsp; again: dec rdi; jnz again; pop rbp; ret */
static const unsigned char countdown[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
					   0xcf, 0x75, 0xfb, 0x5d, 0xc3 };
#endif
