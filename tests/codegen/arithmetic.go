// asmcheck

package codegen

func foldConstants(x int) int {
	return x + 3 + 4 - 7 // amd64:-"ADD",-"SUB",-"LEA" arm64:-"ADD",-"SUB"
}

func multiplyByPowerOfTwo(x int) int {
	return x * 32 // amd64:"SHLQ [$]5",-"IMUL" arm64:"LSL [$]5",-"MUL"
}

func multiplyByNine(x int) int {
	return x * 9 // amd64:"LEAQ",-"IMUL" arm64:"ADD R[0-9]+<<3",-"MUL"
}

func multiplyAndAdd(x, y, z int) int {
	return x*y + z // amd64:"IMULQ" arm64:"MADD"
}

func divideByConstant(x uint64) uint64 {
	return x / 10 // amd64:"MUL",-"DIV" arm64:"UMULH",-"UDIV"
}

func remainderByPowerOfTwo(x uint32) uint32 {
	return x % 64 // amd64:"ANDL [$]63",-"DIV" arm64:"AND",-"UDIV"
}

func divideByVariable(x, y uint64) uint64 {
	return x / y // amd64:"DIVQ","CALL runtime.panicdivide" arm64:"UDIV","CALL runtime.panicdivide"
}

func choose(x, y int) int {
	if x < y {
		x = y
	}
	return x // amd64:"CMOVQ" arm64:"CSEL"
}
