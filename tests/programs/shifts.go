// Stacked shifts whose counts add up to the width, and shifted operands that only seem to cancel.
// The answers are worked out here bit by bit, since gc gets some of these wrong.
package main

//go:noinline
func slowLeft(x uint64, count, width int) uint64 {
	for range count {
		x *= 2
	}
	return x & (1<<width - 1)
}

//go:noinline
func stacked(x uint64) [7]uint64 {
	top, half, small := x<<63, uint32(x), uint8(x)
	return [7]uint64{top + top, (x + x) << 63, (x + x) << 62, uint64((half + half) << 31), uint64(half << 30 << 1), uint64(small << 6 << 3), x << 33 << 32}
}

var lengths [3]int

//go:noinline
func nearlyCancel(x uint64) [5]uint64 {
	count := uint(len(lengths[:])) + 2
	up, down := x<<count, x>>count
	return [5]uint64{x - up<<5, up - x<<5, x ^ down>>5, x &^ (up << 5), uint64(int64(x) >> 50 >> 50)}
}

func main() {
	for _, x := range []uint64{0, 1, 3, 0xc0000001, 0x0f1e2d3c4b5a6978, 1<<64 - 1} {
		want := [7]uint64{0, 0, slowLeft(x, 63, 64), 0, slowLeft(x, 31, 32), 0, 0}
		if stacked(x) != want {
			println("wrong for", x)
		}
		r := nearlyCancel(x)
		println(r[0], r[1], r[2], r[3], r[4])
	}
}
