// More live values than registers, around loops with rare calls, and conditions that outlive the flags.
package main

var calls int

//go:noinline
func rare(x uint32, f float64) (uint32, float64) { calls++; return x*69069 + 1, f / 2 }

//go:noinline
func rotate(n int) uint32 {
	var a, b, c, d, e, f, g, h, i, j, k, l, m, o, p, q, r uint32 = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17
	x, y := 1.0, 3.0
	for round := range n {
		a, b, c, d, e, f = b, c+r, d^q, e-p, f*3, a
		g, h, i, j, k = h+a, i>>1^b, j|c, k+d, g
		if round%53 == 7 {
			l, x = rare(l^k, x+y)
		}
		m, o, p, q, r = o+l, p-e, q^f, r+g, m<<(h&3)
		x, y = y+1, x
	}
	return a ^ b + c ^ d + e ^ f + g ^ h + i ^ j + k ^ l + m ^ o + p ^ q + r + uint32(x+y)
}

type counters struct {
	small uint8
	large int64
}

//go:noinline
func reuse(c *counters, x, y int32, mask uint8) int32 {
	above, marked := x > y, mask&2 != 0
	c.small += mask
	if above {
		y = x
	}
	for ; mask != 0; mask >>= 1 {
		c.large -= int64(y)
		if marked {
			c.small ^= 0x55
		}
		if above != marked {
			y++
		}
	}
	return y
}

func main() {
	for _, n := range []int{0, 1, 8, 500} {
		println(rotate(n), calls)
	}
	var c counters
	for _, mask := range []uint8{0, 2, 5, 255} {
		println(reuse(&c, -7, 3, mask), reuse(&c, 3, -7, mask), c.small, c.large)
	}
}
