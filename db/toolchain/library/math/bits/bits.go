// Package bits stands in for Go's math/bits where no Go is installed.
//
// A function without a body is one that the compiler turns into instructions.
package bits

// UintSize is the width of uint in bits.
const UintSize = 64

// The number of bits needed to write x.

func Len(x uint) int
func Len8(x uint8) int
func Len16(x uint16) int
func Len32(x uint32) int
func Len64(x uint64) int

// The number of zeros above the highest one.

func LeadingZeros(x uint) int     { return UintSize - Len(x) }
func LeadingZeros8(x uint8) int   { return 8 - Len8(x) }
func LeadingZeros16(x uint16) int { return 16 - Len16(x) }
func LeadingZeros32(x uint32) int { return 32 - Len32(x) }
func LeadingZeros64(x uint64) int { return 64 - Len64(x) }

// The number of zeros below the lowest one.

func TrailingZeros(x uint) int
func TrailingZeros8(x uint8) int
func TrailingZeros16(x uint16) int
func TrailingZeros32(x uint32) int
func TrailingZeros64(x uint64) int

// The number of ones.

func OnesCount(x uint) int
func OnesCount8(x uint8) int
func OnesCount16(x uint16) int
func OnesCount32(x uint32) int
func OnesCount64(x uint64) int

// x rotated left by k bits, or right if k is negative.

func RotateLeft(x uint, k int) uint
func RotateLeft8(x uint8, k int) uint8
func RotateLeft16(x uint16, k int) uint16
func RotateLeft32(x uint32, k int) uint32
func RotateLeft64(x uint64, k int) uint64

// x with its bytes in the opposite order.

func ReverseBytes(x uint) uint
func ReverseBytes16(x uint16) uint16
func ReverseBytes32(x uint32) uint32
func ReverseBytes64(x uint64) uint64

// x with its bits in the opposite order.

func Reverse(x uint) uint       { return uint(Reverse64(uint64(x))) }
func Reverse8(x uint8) uint8    { return uint8(mirrorBytes(uint64(x))) }
func Reverse16(x uint16) uint16 { return ReverseBytes16(uint16(mirrorBytes(uint64(x)))) }
func Reverse32(x uint32) uint32 { return ReverseBytes32(uint32(mirrorBytes(uint64(x)))) }
func Reverse64(x uint64) uint64 { return ReverseBytes64(mirrorBytes(x)) }

// mirrorBytes reverses the bits within each byte.
func mirrorBytes(x uint64) uint64 {
	const everyByte = 0x0101010101010101
	return exchange(exchange(exchange(x, 0x0f*everyByte, 4), 0x33*everyByte, 2), 0x55*everyByte, 1)
}

// exchange swaps the bits under mask with those that are distance places higher.
func exchange(x, mask uint64, distance uint) uint64 { return x&mask<<distance | x>>distance&mask }

// Arithmetic on double words. A carry or borrow is 0 or 1.

func Add(x, y, carry uint) (sum, carryOut uint)
func Sub(x, y, borrow uint) (diff, borrowOut uint)
func Mul(x, y uint) (hi, lo uint)
func Div(hi, lo, y uint) (quo, rem uint)
func Add64(x, y, carry uint64) (sum, carryOut uint64)
func Sub64(x, y, borrow uint64) (diff, borrowOut uint64)
func Mul64(x, y uint64) (hi, lo uint64)
func Div64(hi, lo, y uint64) (quo, rem uint64)

func Rem(hi, lo, y uint) uint { return uint(Rem64(uint64(hi), uint64(lo), uint64(y))) }

// Rem64 reduces hi first, so that the quotient cannot overflow.
func Rem64(hi, lo, y uint64) (rem uint64) {
	_, rem = Div64(hi%y, lo, y)
	return
}

func Add32(x, y, carry uint32) (sum, carryOut uint32) {
	carryOut, sum = halves(uint64(x) + uint64(y) + uint64(carry))
	return
}

func Sub32(x, y, borrow uint32) (diff, borrowOut uint32) {
	wide := uint64(x) - uint64(y) - uint64(borrow)
	return uint32(wide), uint32(wide >> 63)
}

func Mul32(x, y uint32) (hi, lo uint32) { return halves(uint64(x) * uint64(y)) }

func Div32(hi, lo, y uint32) (quo, rem uint32) {
	excess, quo := halves(joined(hi, lo) / uint64(y))
	if excess != 0 {
		panic("integer overflow")
	}
	return quo, Rem32(hi, lo, y)
}

func Rem32(hi, lo, y uint32) uint32 { return uint32(joined(hi, lo) % uint64(y)) }

func halves(x uint64) (hi, lo uint32) { return uint32(x >> 32), uint32(x) }
func joined(hi, lo uint32) uint64     { return uint64(hi)<<32 | uint64(lo) }
