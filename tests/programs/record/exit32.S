/* A 32-bit program that needs no 32-bit libc. */
	.globl _start
_start:
	mov $1, %eax
	mov $7, %ebx
	int $0x80
	.section .note.GNU-stack, "", @progbits
