// Literals that are built where they go, copies through vector registers, borrows as conditions, and closures whose
// captures escape one by one.
package main

import (
	"fmt"
	"math/bits"
	"runtime"
)

type sparse struct {
	first int
	flag  bool
	cells [9]int32
	last  int
}

type linked struct {
	n     int
	names [3]string
	next  *linked
	m     int
}

type row struct{ a, b, c, d, e int64 }

func try(run func()) {
	defer func() { fmt.Println(recover()) }()
	run()
}

//go:noinline
func swapEnds(p *[12]int) { *p = [12]int{0: p[11], 5: p[1], 11: p[0]} }

//go:noinline
func failsPartWay(p *sparse, s []int, k int) { *p = sparse{first: s[0], flag: true, last: s[k]} }

//go:noinline
func observe(p *linked) int {
	runtime.GC()
	return p.n + len(p.names[1])
}

//go:noinline
func relink(p *linked) { *p = linked{n: p.m, next: p.next, m: observe(p)} }

//go:noinline
func appendSparse(s []sparse, n int) []sparse {
	return append(s, sparse{last: n, cells: [9]int32{4: 7}})
}

//go:noinline
func changedLater(p *[10]int, n int) {
	var local [10]int
	for i := range n {
		local[2] += i
	}
	if n > 2 {
		local[7] = n
	}
	*p = local
}

//go:noinline
func gather(dst, src []row, index []int) {
	for i, j := range index {
		dst[i] = src[j]
	}
}

//go:noinline
func shift(to, from *[5]int64) {
	to[0], to[1], to[2], to[3], to[4] = from[0], from[1], from[2], from[3], from[4]
}

//go:noinline
func smear(to, from *[4]int64) {
	to[0] = from[0]
	to[1] = from[1]
	to[2] = from[2]
	to[3] = from[3]
}

//go:noinline
func borrows(a, b, x, y uint64) (masked, chosen, other uint64) {
	d, borrow := bits.Sub64(a, b, 0)
	masked = d + borrow*3329
	sum, carry := bits.Add64(a, b, borrow)
	other = x*y + 5
	if carry == 1 {
		other = sum
	}
	chosen = x
	if borrow == 0 {
		chosen = y
	}
	if _, again := bits.Sub64(x, a, carry); again != 0 {
		fmt.Print("below ")
	}
	return masked + carry*y, chosen, other
}

//go:noinline
func chained(a, b, v int) [4]int {
	w, x, y, z := v, v, v, v
	if a > 3 && b != 9 {
		w = 0
	}
	if a <= 3 || uint(b) < 9 {
		x = b
	}
	if a == b {
		if v >= b {
			y = 1
		}
	}
	if a < b {
		z = a
	} else if b != v {
		z = a
	}
	return [4]int{w, x, y, z}
}

var kept []*int

//go:noinline
func call(f func()) { f() }

//go:noinline
func captures(n int) int {
	stays, leaves, behind, inBulk := n, n+1, n+2, n+3
	pointer, bulk := &behind, [8]*int{5: &inBulk}
	call(func() {
		stays++
		kept = append(kept, &leaves, pointer)
	})
	call(func() {
		stays++
		kept = append(kept, bulk[5])
	})
	last, other := n+4, n+5
	defer func(p *int) {
		other++
		kept = append(kept, p)
	}(&last)
	return stays + other
}

//go:noinline
func scribble(depth int) int {
	var junk [64]int
	for i := range junk {
		junk[i] = -depth
	}
	if depth == 0 {
		return junk[len(kept)]
	}
	return scribble(depth-1) + junk[depth]
}

func main() {
	ends := [12]int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}
	swapEnds(&ends)
	fmt.Println(ends)
	try(func() { swapEnds(nil) })

	full := sparse{1, false, [9]int32{1, 2, 3, 4, 5, 6, 7, 8, 9}, 2}
	try(func() { failsPartWay(&full, []int{5}, 1) })
	fmt.Println(full)
	try(func() { failsPartWay(nil, []int{5}, 1) })
	dirty := []sparse{full, full}
	failsPartWay(&full, []int{5, 6}, 1)
	fmt.Println(full, appendSparse(dirty[:1], 3))

	node := &linked{4, [3]string{"a", fmt.Sprint(1000), "c"}, &linked{n: 9}, 6}
	relink(node)
	runtime.GC()
	fmt.Println(node.n, node.names, node.next.n, node.m)
	for n := range 5 {
		changedLater((*[10]int)(ends[:]), n)
		fmt.Println(ends)
	}

	rows := []row{{1, 2, 3, 4, 5}, {6, 7, 8, 9, 10}, {11, 12, 13, 14, 15}}
	try(func() { gather(rows, rows, []int{2, 1, 0, 0}) })
	fmt.Println(rows)
	for distance := range 5 {
		words := []int64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
		shift((*[5]int64)(words[distance:]), (*[5]int64)(words[2:]))
		fmt.Println(words)
		smear((*[4]int64)(words[distance:]), (*[4]int64)(words[2:]))
		fmt.Println(words)
	}

	for _, a := range []uint64{0, 7, 1 << 63, 1<<64 - 1} {
		for _, b := range []uint64{0, 7, 1<<64 - 1} {
			fmt.Println(borrows(a, b, 7, 11))
		}
	}
	for _, a := range []int{-1, 3, 4, 9} {
		for _, b := range []int{-1, 4, 9} {
			fmt.Println(chained(a, b, 4))
		}
	}

	fmt.Println(captures(10), captures(20), scribble(20))
	for _, p := range kept {
		fmt.Println(*p)
	}
}
