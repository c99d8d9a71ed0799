// Float arithmetic, comparison, conversion and selection, with zeros of both signs, infinities and NaN.
package main

import "math"

var values = []float64{0, math.Copysign(0, -1), 0.5, -1.5, 2.5, 1 << 53, -1e300, 5e-324, math.Inf(1), math.NaN()}

//go:noinline
func choose(kept, a, b int16, x, y float64) (int16, int16, int8) {
	onEqual, onNotBelow := a, int8(a)
	if x == y {
		onEqual = b
	}
	if !(float32(x) < float32(y)) {
		onNotBelow = int8(b)
	}
	return kept, onEqual + kept, onNotBelow
}

//go:noinline
func fromUnsigned(u uint64) (float64, float32, uint64) {
	return float64(u), float32(u), uint64(float64(u >> 11 << 11))
}

func main() {
	for _, x := range values {
		println(math.Floor(x), math.Ceil(x), math.Trunc(x), math.Round(x), math.RoundToEven(x), math.Sqrt(x), math.Abs(x), -x, float32(x))
		for _, y := range values {
			println(x+y, x-y, x*y, x/y, min(x, y), max(float32(x), float32(y)), math.Copysign(x, y), math.FMA(x, y, 0.25))
			kept, a, b := choose(900, 3, -4, x, y)
			println(kept, a, b, x != y, x <= y, x > y, !(x >= y), complex(x, 1) == complex(y, 1))
		}
	}
	for _, u := range []uint64{0, 77, 1<<63 - 1, 1 << 63, 1<<63 + 1<<39 + 1, 1<<64 - 1<<12} {
		a, b, c := fromUnsigned(u)
		println(a, b, c, float32(int8(u)), float64(uint32(u)), int32(float32(int16(u))), uint32(float64(uint32(u))))
	}
	for _, z := range []complex128{1 + 2i, -3, 0.5i} {
		println(z*z, z/(2-1i), -z, complex64(z)*2i, real(z), imag(complex64(z)))
	}
}

type meters float64

//go:noinline
func stored(p *[2]float64, x, y, z float64) (float64, meters, float64) {
	p[0], p[1] = x*y, -(x * y)
	return float64(p[0]) + z, meters(p[0]) + meters(z), z - float64(p[1])
}

// A conversion rounds a product, though that has been through memory.
func init() {
	x := 1 + 1.0/(1<<29)
	a, b, c := stored(new([2]float64), x, x, -(1 + 1.0/(1<<28)))
	if a != 0 || b != 0 || c != 0 {
		println("wrong: fused", a, b, c)
	}
}
