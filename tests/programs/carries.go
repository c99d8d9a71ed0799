// Carries and borrows: in a chain, around a loop, across a call, and used as ordinary numbers.
package main

import "math/bits"

type wide [4]uint64

//go:noinline
func addMod(x, y, m *wide) (r wide) {
	var sum, less wide
	var carry, borrow uint64
	sum[0], carry = bits.Add64(x[0], y[0], 0)
	sum[1], carry = bits.Add64(x[1], y[1], carry)
	sum[2], carry = bits.Add64(x[2], y[2], carry)
	sum[3], carry = bits.Add64(x[3], y[3], carry)
	for i := range less {
		less[i], borrow = bits.Sub64(sum[i], m[i], borrow)
	}
	_, borrow = bits.Sub64(carry, 0, borrow)
	for i := range r {
		r[i] = sum[i]&-borrow | less[i]&(borrow-1)
	}
	return r
}

//go:noinline
func scramble(x uint64) uint64 { return x*x - 1 }

//go:noinline
func interleaved(a, b, c uint64) (uint64, uint64, uint64) {
	s, first := bits.Add64(a, b, 0)
	d, second := bits.Sub64(a, c, 0)
	hi, lo := bits.Mul64(s, d)
	s, first = bits.Add64(scramble(hi), lo, first)
	d, third := bits.Sub64(d, s, second)
	t, fourth := bits.Add64(d, s, second)
	return t, first*8 + second*4 + third*2 + fourth, d
}

func main() {
	const top = 1<<64 - 1
	numbers := []wide{{}, {top, top, top, top}, {1}, {top, 0, top, 1 << 63}}
	for _, x := range numbers {
		for _, y := range numbers {
			r := addMod(&x, &y, &wide{top - 18, top, top, top >> 1})
			println(r[0], r[1], r[2], r[3])
			println(interleaved(x[0], y[3], x[3]^y[0]))
		}
	}
}
