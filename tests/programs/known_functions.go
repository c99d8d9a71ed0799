// Calls that pass a known function reach a copy of the callee. No program may be able to tell.
package main

import (
	"cmp"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"sort"
	"strings"
)

type tree struct {
	left, right *tree
	key         int
}

func grow(n int) *tree {
	if n == 0 {
		return nil
	}
	return &tree{grow(n / 2), grow(n / 3), n}
}

func (t *tree) walk(visit func(*tree) bool) bool {
	return t == nil || t.left.walk(visit) && visit(t) && t.right.walk(visit)
}

var kept []func(int) int

// It is too long to inline, and its parameter is not always what it was given.
func fold(wide [9]int, s []int, f, g func(int) int) (sum int) {
	for i, v := range s {
		sum += f(v) + wide[i%9]
		if v%5 == 0 {
			f, g = g, f
		}
	}
	fmt.Sprint(sum)
	kept = append(kept, g)
	return sum + len(fmt.Sprint(s))
}

func each(wide [9]int, s []int, f func(int) int) (sum int) {
	for i, v := range s {
		sum += f(v) * wide[i%9]
	}
	kept = append(kept, f)
	later := func() int { return f(sum) }
	return len(fmt.Sprint(sum)) + len(fmt.Sprint(s)) + later()
}

// Its two functions trade places on the way down.
func alternate[T any](n int, x T, f, g func(T) T) T {
	if n == 0 {
		return x
	}
	fmt.Sprint(n)
	return alternate(n-1, f(x), g, f)
}

func evens(n int) iter.Seq[int] {
	return func(yield func(int) bool) { produce(n, yield) }
}

func produce(n int, yield func(int) bool) {
	for i := 0; i < n && yield(2*i); i++ {
		fmt.Sprint(i)
		fmt.Sprint(n)
	}
}

func stack() string {
	var pcs [8]uintptr
	var names []string
	for frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])]); ; {
		frame, _ := frames.Next()
		if frame.Function == "runtime.main" || frame.Function == "" {
			return strings.Join(names, " ")
		}
		names = append(names, fmt.Sprint(frame.Function, ":", frame.Line))
	}
}

func double(n int) int { return 2 * n }

func sorts(numbers []int) {
	calls, sign := 0, -1
	slices.SortFunc(numbers, func(a, b int) int { calls++; return sign * cmp.Compare(a%97, b%97) })
	fmt.Println(calls, numbers[:9])
	slices.SortStableFunc(numbers, cmp.Compare[int])
	fmt.Println(slices.BinarySearchFunc(numbers, 500, func(a, b int) int { return a - b }))
	sort.Slice(numbers, func(i, j int) bool { return numbers[i]%10 < numbers[j]%10 })
	fmt.Println(numbers[:9])
}

func panics(numbers []int) {
	defer func() { fmt.Println(recover()) }()
	each([9]int{}, numbers, func(n int) int { return numbers[n] })
}

type pair struct{ a, b int }

func (p pair) sum(wide [9]int, more *int) [2]int { return [2]int{p.a + p.b, wide[8] + *more} }

// The call goes through a wrapper that takes a pointer, which is inlined too.
func throughWrapper(p *pair) {
	defer func() { fmt.Println(strings.Contains(fmt.Sprint(recover()), " nil ")) }()
	var summer interface{ sum([9]int, *int) [2]int } = p
	fmt.Println(summer.sum([9]int{8: 1}, new(int)))
}

func traces() {
	var where string
	each([9]int{}, []int{1}, func(n int) int {
		if where == "" {
			where = stack()
		}
		return n
	})
	fmt.Println(where)
}

func main() {
	numbers, wide := make([]int, 300), [9]int{1, 2, 3, 4, 5, 6, 7, 8, 9}
	for i := range numbers {
		numbers[i] = i * 7919 % 1009
	}
	sorts(numbers)
	var last *tree
	fmt.Println(grow(90).walk(func(t *tree) bool { last = t; return t.key != 22 }), last.key)
	for step := range 3 {
		fmt.Println(fold(wide, numbers, func(n int) int { return n + step }, double))
		fmt.Println(each(wide, numbers, func(n int) int { step++; return n ^ step }), each(wide, numbers, double))
	}
	runtime.GC()
	for _, f := range kept {
		fmt.Print(f(1), " ")
	}
	fmt.Println(alternate(7, "x", func(s string) string { return s + "a" }, strings.ToUpper))
	for n := range evens(9) {
		if n > 10 {
			break
		}
		fmt.Print(n)
	}
	panics(numbers)
	throughWrapper(&pair{1, 2})
	throughWrapper(nil)
	traces()
}
