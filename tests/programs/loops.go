// Loops whose invariants, checks and carries may move, on inputs for which they must not run early.
package main

import (
	"fmt"
	"math"
	"math/bits"
)

type table struct {
	scale int
	cells []int
	next  *table
}

var bias, trips = 3, 0

//go:noinline
func scaled(t *table, values []int) (sum int) {
	for _, v := range values {
		sum += v*t.scale + t.next.scale + bias
	}
	return sum
}

//go:noinline
func divided(values []int, a, b int) (sum int) {
	for _, v := range values {
		sum += v + a/b + a*b
	}
	return sum
}

//go:noinline
func countsFirst(values []int, t *table, k int) (sum int) {
	for range values {
		trips++
		sum += t.cells[k]
	}
	return sum
}

//go:noinline
func checksFirst(values, others []int, k int) (sum int) {
	for i := range values {
		sum += others[i] + others[0] + others[k]
	}
	return sum
}

var cells [8]int

//go:noinline
func farBeyond(n int) (sum int) {
	// On arm64, gc's message has the wrong index.
	defer func() {
		if recover() != nil {
			sum = -1
		}
	}()
	s := cells[:n]
	for range n {
		trips++
		sum += s[1<<26]
	}
	return sum
}

//go:noinline
func aliased(t *table, p *int, n int) (sum int) {
	for i := 0; i < n; i++ {
		sum += t.scale
		*p += i
	}
	return sum
}

//go:noinline
func grows(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum += bias * n
		bias++
	}
	return sum
}

//go:noinline
func twoInARow(t *table, x, y int) (int, int, int) {
	i, j, sum := 0, 0, 0
	for ; i < len(t.cells); i++ {
		sum += t.cells[i] * t.scale
	}
	for j = i; j < x; j++ {
		if j == y {
			break
		}
		sum += t.next.scale * (x - y)
	}
	return i, j, sum
}

//go:noinline
func sometimes(t *table, n int) (sum int) {
	for i := 0; i < n; i++ {
		if t != nil {
			sum += t.scale
		}
	}
	return sum
}

//go:noinline
func unrolled(a []int) (sum int) {
	i := 0
	for ; i+4 <= len(a); i += 4 {
		sum += a[i] + 2*a[i+1] + 3*a[i+2] + 4*a[i+3]
	}
	for ; i < len(a); i++ {
		sum += a[i]
	}
	return sum
}

//go:noinline
func overshoots(a []int) (sum int) {
	for i := 0; i+3 <= len(a); i += 3 {
		sum += a[i+3]
	}
	return sum
}

//go:noinline
func wraps(a []struct{}, start int) (count int) {
	if start < 0 {
		return 0
	}
	for i := start; i+4 <= len(a); i += 4 {
		_ = a[i+3]
		count++
	}
	return count
}

//go:noinline
func add(z, x, y []uint64, carry uint64) uint64 {
	x, y = x[:len(z)], y[:len(z)]
	for i := range z {
		z[i], carry = bits.Add64(x[i], y[i], carry)
	}
	return carry
}

//go:noinline
func subtract(z, x, y []uint64) (borrow uint64) {
	x, y = x[:len(z)], y[:len(z)]
	for i := 0; i < len(z); i++ {
		z[i], borrow = bits.Sub64(x[i], y[i], borrow)
	}
	return borrow
}

//go:noinline
func addAndMix(x []uint64) (sum, mixed, carry uint64, count int) {
	for count = 0; count < len(x); count++ {
		mixed ^= x[count] + carry
		sum, carry = bits.Add64(sum, x[count], carry)
	}
	return
}

//go:noinline
func checksum(x []uint64, from int) (sum, carry uint64, i int) {
	for i = max(from, 0); i < len(x); i++ {
		sum, carry = bits.Add64(sum, x[i], carry)
	}
	return
}

func show(run func() any) {
	defer func() {
		if failure := recover(); failure != nil {
			fmt.Println(failure, trips)
		}
	}()
	fmt.Println(run(), trips)
}

func main() {
	full := &table{2, []int{4, 5, 6}, &table{scale: 7}}
	for _, t := range []*table{nil, {scale: 1}, full} {
		for n := range 4 {
			values := []int{1, 2, 3}[:n]
			show(func() any { return scaled(t, values) })
			show(func() any { return countsFirst(values, t, 2*n-2) })
			show(func() any { return fmt.Sprint(twoInARow(t, 2*n, 4)) })
			show(func() any { return sometimes(t, n) })
			show(func() any { return aliased(t, &full.scale, n) })
			show(func() any { return divided(values, 9, n%3) })
			show(func() any { return divided(values, 9, 0) })
			show(func() any { return checksFirst(values, nil, 1) })
			show(func() any { return checksFirst(values, []int{1, 2}, n) })
			show(func() any { return grows(n) })
			show(func() any { return farBeyond(n) })
		}
	}
	words := []uint64{math.MaxUint64, math.MaxUint64, 0, 1, 1 << 63, 1 << 63, math.MaxUint64, 0, 0, 5}
	for n := range 10 {
		show(func() any { return unrolled([]int{1, 2, 3, 4, 5, 6, 7, 8, 9}[:n]) })
		show(func() any { return overshoots([]int{1, 2, 3, 4, 5, 6, 7, 8, 9}[:n]) })
		show(func() any { return wraps(make([]struct{}, math.MaxInt-n), math.MaxInt-11) })
		z := make([]uint64, n)
		fmt.Println(add(z, words, words[1:], uint64(n&1)), z)
		fmt.Println(subtract(z, words, words[1:]), z)
		fmt.Println(addAndMix(words[:n]))
		fmt.Println(checksum(words[:7], n-1))
	}
}
