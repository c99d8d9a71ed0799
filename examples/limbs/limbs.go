// Package limbs is arithmetic on 256-bit numbers, with its machine code pinned by comments.
//
//	ingot asm --target arm64 ./examples/limbs
//	ingot codegen-test ./examples/limbs
//
// It imports only what ingot's embedded library has, so both work without Go.
package limbs

import "math/bits"

// Uint256 is a number in four limbs, the lowest first.
type Uint256 [4]uint64

// Add sets z to x+y and returns the carry. The carry stays in the flags from one limb to the next.
func Add(z, x, y *Uint256) uint64 {
	z0, carry := bits.Add64(x[0], y[0], 0)     // amd64:"ADDQ" arm64:"ADDS"
	z1, carry := bits.Add64(x[1], y[1], carry) // amd64:"ADCQ",-"NEG" arm64:"ADCS",-"ADDS"
	z2, carry := bits.Add64(x[2], y[2], carry) // amd64:"ADCQ",-"NEG" arm64:"ADCS",-"ADDS"
	z3, carry := bits.Add64(x[3], y[3], carry) // amd64:"ADCQ" arm64:"ADCS",-"ADDS"
	z[0], z[1], z[2], z[3] = z0, z1, z2, z3
	return carry
}

// MulAdd returns x*y + z, which always fits in two limbs.
func MulAdd(x, y, z uint64) (hi, lo uint64) {
	hi, lo = bits.Mul64(x, y)         // amd64:"MUL" arm64:"UMULH","MUL"
	lo, carry := bits.Add64(lo, z, 0) // amd64:"ADDQ" arm64:"ADDS"
	hi, _ = bits.Add64(hi, 0, carry)  // amd64:"ADCQ" arm64:"ADC"
	return hi, lo
}

// Min returns the lesser limb without a branch, so its time does not depend on the data.
func Min(x, y uint64) uint64 {
	return min(x, y) // amd64:"CMOVQ",-"J" arm64:"CSEL",-"B"
}
