// asmcheck

package codegen

import (
	"math"
	"math/bits"
)

func rotateByHand(x uint64) uint64 {
	return x<<13 | x>>51 // amd64:"RO[LR]Q",-"SHL" arm64:"ROR [$]51",-"LSL"
}

func maskedShift(x uint64, n uint) uint64 {
	// amd64/v1:"SHLQ" amd64/v3:"SHLXQ" amd64:-"CMP"
	// arm64:"LSL",-"CSEL"
	return x << (n & 63)
}

func field(x uint64) uint64 {
	return x >> 12 & 0xff // arm64:"UBFX [$]12, R[0-9]+, [$]8"
}

func clearBits(x, y uint64) uint64 {
	return x &^ y // amd64/v3:"ANDNQ" arm64:"BIC"
}

func leadingZeros(x uint64) int {
	return bits.LeadingZeros64(x) // amd64/v1:"BSRQ" amd64/v3:"LZCNTQ" arm64:"CLZ"
}

func population(x uint64) int {
	return bits.OnesCount64(x) // amd64/v2:"POPCNTQ",-"CALL" arm64:"VCNT"
}

func swapBytes(x uint32) uint32 {
	return bits.ReverseBytes32(x) // amd64:"BSWAPL" arm64:"REVW"
}

func subtractWide(x0, x1, y0, y1 uint64) (z0, z1 uint64) {
	z0, borrow := bits.Sub64(x0, y0, 0) // amd64:"SUBQ" arm64:"SUBS"
	z1, _ = bits.Sub64(x1, y1, borrow)  // amd64:"SBBQ",-"NEG" arm64:"SBC",-"NGC"
	return z0, z1
}

func squareRoot(x float64) float64 {
	return math.Sqrt(x) // amd64:"SQRTSD",-"CALL" arm64:"FSQRTD",-"CALL"
}
