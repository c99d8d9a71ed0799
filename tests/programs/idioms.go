// Slices that start in the frame, and the other statements that mean less work than their parts.
package main

import (
	"cmp"
	"reflect"
	"runtime"
	"unique"
)

func show[T any](label string, s []T, number func(T) int) {
	clobber(40)
	runtime.GC()
	print(label, " ", s == nil)
	for _, v := range s {
		print(" ", number(v))
	}
	println()
}

// clobber overwrites the frames that have returned.
//
//go:noinline
func clobber(depth int) int {
	pad := [16]int{-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1}
	if depth > 0 {
		pad[depth&15] = clobber(depth - 1)
	}
	return pad[depth&7]
}

var kept []int

//go:noinline
func keep(s []int) { kept = s }

//go:noinline
func double(s []int) {
	for i := range s[:cap(s)] {
		s[:cap(s)][i] *= 2
	}
}

var builders = []func(n int, given []int) []int{
	func(n int, _ []int) (r []int) {
		for i := range n {
			r = append(r, i)
		}
		return
	},
	func(n int, given []int) []int {
		for i := range n {
			given = append(given, i, -i)
		}
		return given
	},
	func(n int, _ []int) []int {
		r := []int{7}
		for i := range n {
			r = append(r, i, i)
			r = r[1:]
		}
		return r
	},
	func(n int, _ []int) []int {
		var r []int
		for i := range n {
			r = append(r, i+1)
			double(r)
		}
		return r
	},
	func(n int, _ []int) []int {
		var r []int
		for i := range n {
			r = append(r, i+1)
		}
		keep(r)
		return kept
	},
	func(n int, _ []int) []int {
		var r []int
		for i := range n {
			r = append(r, i+1)
		}
		first := r
		r = nil
		r = append(r, 99)
		return append(first, r...)
	},
	func(n int, _ []int) []int {
		var r []int
		for i := range n + 1 {
			r = append(r, i)
		}
		p := &r[0]
		*p = 5
		return r
	},
	func(n int, given []int) []int {
		var rows [3][]int
		for j := range rows {
			var r []int
			for range n {
				r = append(r, j)
				r = append(r, given...)
			}
			rows[j] = r
		}
		return append(rows[0], rows[1]...)
	},
	func(n int, _ []int) []int {
		var r []int
		for i := range n {
			r = append(r, i)
		}
		sum := 0
		for _, v := range r {
			r = nil
			r = append(r, 9, 9)
			sum += v
		}
		return []int{sum}
	},
	func(n int, given []int) []int {
		r := make([]int, n)
		copy(r, given)
		return r
	},
	func(_ int, given []int) []int {
		r := make([]int, len(given))
		copy(r, given)
		return r
	},
	func(n int, given []int) []int {
		r := make([]int, 3)
		copy(r, given)
		return []int{r[0], r[n%3]}
	},
	func(n int, given []int) []int {
		m := map[int][]int{}
		for i := range n {
			m[i&1+1] = append(m[i&1+1], given...)
			m[-i] = append(m[-i], make([]int, i)...)
		}
		r := append(m[1], m[-2]...)
		for k := range m {
			delete(m, k)
		}
		return append(r, len(m))
	},
}

//go:noinline
func pointers(n int) []*int {
	var r []*int
	for i := range n {
		r = append(r, new(i))
		runtime.GC()
	}
	return r
}

//go:noinline
func copied(n int, from []*int) []*int {
	r := make([]*int, n)
	copy(r, from)
	return r
}

type key struct {
	name string
	more [1]string
}

//go:noinline
func lookUp(b []byte) {
	words, keys := map[string]int{"abc": 1}, map[key]int{{"abc", [1]string{"abc"}}: 2}
	s := string(b)
	println(words[s], keys[key{string(b), [1]string{string(b)}}], len(string(b)))
	before := string(b)
	b[0]++
	println(words[before])
	handle := unique.Make(string(b))
	joined := []byte(string(b) + before)
	joined[0] = '!'
	b[1]++
	println(handle.Value(), string(joined), string(b), cmp.Compare(before, string(b)), cmp.Compare(string(b), before))
}

type (
	first  int
	second int
	both   int
)

func (v first) one() int  { return int(v) }
func (v second) two() int { return int(v) }
func (v both) one() int   { return int(v) + 100 }
func (v both) two() int   { return int(v) + 200 }

//go:noinline
func classify(v any) int {
	switch v := v.(type) {
	case interface{ two() int }:
		return v.two()
	case interface{ one() int }:
		return v.one()
	case error, interface{ three() }:
		return -1
	case int8, int16, int32, uint, uint8, float32:
		return -2
	case bool:
		if v {
			return -3
		}
	case string:
		return len(v)
	}
	return 0
}

func main() {
	for _, build := range builders {
		for _, n := range []int{0, 1, 3, 4, 5} {
			show("ints", build(n, nil), func(v int) int { return v })
			show("more", build(n, []int{11, 12}), func(v int) int { return v })
		}
	}
	for _, n := range []int{0, 2, 5} {
		show("pointers", copied(n, pointers(5)), func(p *int) int { return *p })
		show("pointers", pointers(n), func(p *int) int { return *p })
	}
	lookUp([]byte("abc"))
	// Often enough for the runtime to fill its cache.
	sum := 0
	for i := range 20000 {
		for j, v := range []any{first(1), second(2), both(3), nil, int8(-3), uint(1), true, false, "four", 1.5, 7} {
			sum += (i + j) * classify(v)
		}
	}
	println(sum, reflect.TypeFor[key]().Size(), reflect.TypeFor[error]().Kind(), reflect.TypeFor[*both]().NumMethod())
}
