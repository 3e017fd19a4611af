#include "textflag.h"

// Each loop runs n times, and n is at least 1. processor_amd64.go has the counts.

#define NEXT \
	DECQ CX \
	JNZ  again \
	RET

TEXT ·addLoop(SB), NOSPLIT, $0-8
	MOVQ n+0(FP), CX

again:
	ADDQ CX, AX
	ADDQ CX, BX
	ADDQ CX, DX
	ADDQ CX, SI
	ADDQ CX, DI
	ADDQ CX, R8
	ADDQ CX, R9
	ADDQ CX, R10
	NEXT

TEXT ·untakenLoop(SB), NOSPLIT, $0-8
	MOVQ n+0(FP), CX

again:
	TESTQ CX, CX
	JZ    over
	INCQ  AX

over:
	NEXT

TEXT ·takenLoop(SB), NOSPLIT, $0-8
	MOVQ n+0(FP), CX

again:
	TESTQ CX, CX
	JNZ   over
	INCQ  AX

over:
	NEXT

TEXT ·jumpLoop(SB), NOSPLIT, $0-8
	MOVQ n+0(FP), CX

again:
	INCQ BX // or the assembler would branch past the jump
	JMP  over
	INCQ AX

over:
	NEXT

// The branch follows the top bit of Marsaglia's xorshift.
TEXT ·randomLoop(SB), NOSPLIT, $0-8
	MOVQ n+0(FP), CX
	MOVQ $0x9e3779b97f4a7c15, AX

again:
	MOVQ  AX, DX
	SHLQ  $13, DX
	XORQ  DX, AX
	MOVQ  AX, DX
	SHRQ  $7, DX
	XORQ  DX, AX
	MOVQ  AX, DX
	SHLQ  $17, DX
	XORQ  DX, AX
	TESTQ AX, AX
	JS    over
	INCQ  BX

over:
	NEXT

// Loads and stores use a buffer of their own, since a core may keep the stack's slots in registers.
GLOBL scratch<>(SB), NOPTR, $256

TEXT ·loadLoop(SB), NOSPLIT, $0-8
	MOVQ n+0(FP), CX
	LEAQ scratch<>(SB), SI

again:
	MOVQ 0(SI), AX
	MOVQ 64(SI), BX
	MOVQ 128(SI), DX
	MOVQ 192(SI), DI
	NEXT

TEXT ·storeLoop(SB), NOSPLIT, $0-8
	MOVQ n+0(FP), CX
	LEAQ scratch<>(SB), SI

again:
	MOVQ CX, 0(SI)
	MOVQ CX, 64(SI)
	MOVQ CX, 128(SI)
	MOVQ CX, 192(SI)
	NEXT

TEXT ·floatLoop(SB), NOSPLIT, $0-8
	MOVQ     n+0(FP), CX
	CVTSQ2SD CX, X0
	MOVAPD   X0, X1
	MOVAPD   X0, X2
	MOVAPD   X0, X3
	MOVAPD   X0, X4

again:
	ADDSD X0, X1
	ADDSD X0, X2
	ADDSD X0, X3
	ADDSD X0, X4
	NEXT
