// Locals that may share a place in the frame, and those that only seem to, while the stack moves and is scanned.
package main

import (
	"fmt"
	"runtime"
)

type record struct {
	name  string
	links [6]*int
	count int
}

type key struct{ a, b string }

//go:noinline
func disturb(n int) int {
	var frame [64]int
	if n == 0 {
		runtime.GC()
		return 0
	}
	frame[n%64] = n
	return disturb(n-1) + frame[n%64]
}

//go:noinline
func make1(n int) record {
	r := record{name: fmt.Sprint("r", n), count: n}
	r.links[n%6] = &n
	return r
}

//go:noinline
func weigh(r record) int {
	disturb(40)
	return len(r.name) + r.count + *r.links[r.count%6]
}

//go:noinline
func arms(n int) int {
	switch n % 3 {
	case 0:
		var a [40]int
		a[n%40] = n
		disturb(n)
		return a[n%40] + a[(n+1)%40]
	case 1:
		var b [50]int
		b[n%50] = -n
		disturb(n)
		return b[n%50] + b[49-n%7]
	}
	var c [33]int
	c[n%33]++
	return c[2]
}

// Each array is read in the next trip, after the other has been written.
//
//go:noinline
func carried(n int) (sum int) {
	var last [20]int
	for i := range n {
		sum += last[i%20] + last[(i+19)%20]
		last[i%20] = sum + i
		var fresh [20]int
		fresh[(i+19)%20] = -i
		sum += fresh[n%20] + fresh[i%3]
	}
	return sum
}

//go:noinline
func throughPointer(n int) int {
	var p *[20]int
	if n%2 == 0 {
		var a [20]int
		a[n%20] = 1
		p = &a
	} else {
		var b [20]int
		b[n%20] = 2
		p = &b
	}
	var c [20]int
	c[n%20] = 7
	return p[n%20]*10 + c[n%7]
}

//go:noinline
func stored(n int) int {
	var holders [2]*record
	first := make1(n)
	holders[n%2] = &first
	second := make1(n + 1)
	return weigh(second) + weigh(*holders[n%2])
}

//go:noinline
func crossed(n int) int {
	a, b := make1(n), make1(n+1)
	for range n % 4 {
		a, b = b, a
		c := make1(weigh(a))
		n += weigh(c)
	}
	return n + weigh(a) - 2*weigh(b) + weigh(make1(weigh(make1(n))))
}

//go:noinline
func tables(n int) string {
	s := fmt.Sprint(n)
	m := map[key]map[key]record{
		{"a", s}: {{s, "x"}: make1(1), {s, "y"}: make1(disturb(30))},
		{"b", s}: {{s, "z"}: make1(3)},
	}
	delete(m, key{"c", s})
	queue := make(chan record, 2)
	queue <- m[key{"a", s}][key{s, "y"}]
	queue <- m[key{"b", s}][key{s, "z"}]
	x, y := <-queue, <-queue
	return fmt.Sprint(len(m), weigh(x), weigh(y), x == y)
}

func main() {
	for n := range 12 {
		done := make(chan bool)
		go func() {
			fmt.Println(arms(n), carried(5*n), throughPointer(n), stored(n), crossed(n), tables(n))
			close(done)
		}()
		<-done
	}
}
