// Every integer operation at every width, on edge and random values, with variable and constant operands.
package main

import "math/bits"

type integer interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

var state uint64 = 1

func random() uint64 {
	state += 0x9e3779b97f4a7c15
	z := (state ^ state>>30) * 0xbf58476d1ce4e5b9
	return z ^ z>>27
}

func samples() (all []uint64) {
	for _, width := range []uint{0, 1, 3, 5, 6, 7, 8, 12, 15, 16, 31, 32, 63} {
		all = append(all, 1<<width, 1<<width-1, -(1 << width), random())
	}
	return all
}

func flag[T integer](b bool) T {
	if b {
		return 1
	}
	return 0
}

func check[T integer](name string, operations ...func(x, y T) T) {
	print(name)
	values := samples()
	for _, operation := range operations {
		var sum uint64
		for _, x := range values {
			for _, y := range values {
				sum = sum*1099511628211 + uint64(operation(T(x), T(y)))
			}
		}
		print(" ", sum%99991)
	}
	println()
}

func arithmetic[T integer](name string) {
	check(name+" arithmetic",
		func(x, y T) T { return x + y },
		func(x, y T) T { return x - y*3 },
		func(x, y T) T { return x*y + 100 },
		func(x, y T) T { return x*7 ^ y*45 ^ -x*16 },
		func(x, y T) T { return x / (y | flag[T](y == 0)) },
		func(x, y T) T { return x % (y | flag[T](y == 0)) },
		func(x, y T) T { return x/7 + y%7 + x/10*(y%100) },
		func(x, y T) T { return x/8 ^ y%16 ^ flag[T](x%6 == 0) ^ flag[T](y%4 == 0)<<1 },
		func(x, y T) T { return x&y | ^x&^y },
		func(x, y T) T { return min(x, y) - max(x, y, 5) },
		func(x, y T) T {
			return flag[T](x < y) | flag[T](x >= 100)<<1 | flag[T](x-y > 0)<<2 | flag[T](x&y == 0)<<3
		})
	check(name+" shifts",
		func(x, y T) T { return x << uint8(y) },
		func(x, y T) T { return x >> uint64(y) },
		func(x, y T) T { return x<<(y&7) ^ x>>(y&31) ^ x<<(y&63) },
		func(x, y T) T { return x<<3>>5 ^ y>>2<<6 ^ x>>4&3 ^ y&15<<2 },
		func(x, y T) T { return x<<3 | x>>5 ^ y<<7 },
		func(x, y T) T { return x&^(1<<(y&63)) ^ flag[T](x&(1<<(y&31)) != 0) })
	check(name+" conversions",
		func(x, y T) T { return T(int8(x)) + T(uint8(y)) },
		func(x, y T) T { return T(int16(x+y)) ^ T(uint16(x*y)>>3) },
		func(x, y T) T { return T(int64(int32(x))>>9) - T(uint64(uint32(x+y))>>20) })
}

func main() {
	arithmetic[int8]("int8")
	arithmetic[int16]("int16")
	arithmetic[int32]("int32")
	arithmetic[int64]("int64")
	arithmetic[uint8]("uint8")
	arithmetic[uint16]("uint16")
	arithmetic[uint32]("uint32")
	arithmetic[uint64]("uint64")
	check("bits",
		func(x, y uint64) uint64 { hi, lo := bits.Mul64(x, y); return hi*3 ^ lo },
		func(x, y uint64) uint64 { q, r := bits.Div64(x%(y|1), x, y|1); return q*3 ^ r },
		func(x, y uint64) uint64 {
			return uint64(bits.Len64(x)<<16 + bits.Len16(uint16(y))<<8 + bits.LeadingZeros32(uint32(x+y)))
		},
		func(x, y uint64) uint64 {
			return uint64(bits.TrailingZeros64(x)<<16 + bits.TrailingZeros8(uint8(y))<<8 + bits.TrailingZeros32(uint32(x)))
		},
		func(x, y uint64) uint64 {
			return uint64(bits.OnesCount64(x)<<8 + bits.OnesCount16(uint16(x+y)) + bits.OnesCount8(uint8(y)))
		},
		func(x, y uint64) uint64 {
			return bits.RotateLeft64(x, int(y)) ^ uint64(bits.RotateLeft32(uint32(x), -int(y)))
		},
		func(x, y uint64) uint64 {
			return uint64(bits.RotateLeft16(uint16(x), int(y)))<<8 ^ uint64(bits.RotateLeft8(uint8(x), int(y)))
		},
		func(x, y uint64) uint64 {
			return bits.Reverse64(x) ^ uint64(bits.Reverse16(uint16(y))) ^ uint64(bits.Reverse8(uint8(x)))
		},
		func(x, y uint64) uint64 {
			return bits.ReverseBytes64(x) ^ uint64(bits.ReverseBytes32(uint32(y))) + uint64(bits.ReverseBytes16(uint16(x)))
		})
}
