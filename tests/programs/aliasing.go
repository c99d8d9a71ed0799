// Assignments and idioms whose stores can reach their own operands.
package main

import (
	"fmt"
	"unsafe"
)

func try(name string, f func() any) {
	defer func() {
		if recover() != nil {
			fmt.Println(name, "panics")
		}
	}()
	fmt.Println(name, f())
}

type leaf struct{ n, m int }
type twig struct {
	pad int
	*leaf
}
type branch struct{ twig }
type trunk struct {
	*branch
	rings [2]twig
}

//go:noinline
func throughTwoPointers(t *trunk, b *branch, l *leaf) {
	t.branch, t.leaf, t.n = b, l, 7
}

//go:noinline
func throughElement(t *trunk, l *leaf) {
	t.rings[1].leaf, t.rings[1].m = l, 8
}

func embedded() {
	try("two pointers", func() any {
		first, second, third := &leaf{}, &leaf{}, &leaf{}
		before, after := &branch{twig{leaf: first}}, &branch{twig{leaf: second}}
		throughTwoPointers(&trunk{branch: before}, after, third)
		return []any{*first, *second, *third, before.leaf == third, after.leaf == second}
	})
	try("element", func() any {
		first, second := &leaf{}, &leaf{}
		throughElement(&trunk{rings: [2]twig{1: {leaf: first}}}, second)
		return []leaf{*first, *second}
	})
	try("value", func() any {
		first, second := &leaf{}, &leaf{}
		b := branch{twig{leaf: first}}
		b.leaf, b.n = second, 9
		return []leaf{*first, *second}
	})
	try("range", func() any {
		first, second := &leaf{}, &leaf{}
		t := &twig{leaf: first}
		for t.leaf, t.n = range map[*leaf]int{second: 5} {
		}
		return []leaf{*first, *second}
	})
	try("nil comes in its turn", func() (done any) {
		t, n := &twig{}, 0
		defer func() { recover(); done = []any{n, t.leaf != nil} }()
		n, t.leaf, t.n = 1, &leaf{}, 2
		return
	})
}

type row [6]int32
type rows [6]string

//go:noinline
func convertTwice(to *row, from *[6]int32) { (*to) = row(([6]int32)(row(*from))) }

//go:noinline
func convertAny[T ~[6]string](to *T, from *[6]string) { *to = T(*from) }

func overlapping() {
	for shift := range 2 {
		numbers := []int32{1, 2, 3, 4, 5, 6, 7}
		convertTwice((*row)(numbers[shift:]), (*[6]int32)(numbers[1-shift:]))
		words := []string{"a", "b", "c", "d", "e", "f", "g"}
		convertAny((*rows)(words[shift:]), (*[6]string)(words[1-shift:]))
		fmt.Println(numbers, words)
	}
}

type tree struct {
	id   int
	kids []tree
}
type nest []nest

//go:noinline
func adopt(t *tree, kid tree) { t.kids = append(t.kids, kid) }

//go:noinline
func adoptAll(t *tree, kids []tree) { t.kids = append(t.kids, kids...) }

//go:noinline
func pad(t *tree) { t.kids = append(t.kids, make([]tree, 1)...) }

//go:noinline
func deepen(n nest, i int) { n[i] = append(n[i], nil) }

func appends() {
	for _, grow := range []func(*tree){
		func(t *tree) { adopt(t, tree{id: 9}) },
		func(t *tree) { adoptAll(t, []tree{{id: 9}}) },
		pad,
	} {
		// The slice's next element is the struct that holds it.
		all := []tree{{id: 1}, {id: 2}, {id: 3}}
		all[1].kids = all[:1]
		grow(&all[1])
		fmt.Println(all[1].id, len(all[1].kids), cap(all[1].kids))
	}
	all := make([]tree, 3)
	adoptAll(&all[2], all)
	fmt.Println(len(all[2].kids), len(all[2].kids[2].kids))
	n := make(nest, 4)
	n[2] = n[:2]
	deepen(n, 2)
	fmt.Println(len(n[2]), cap(n[2]))
}

type choice struct{ *leaf }
type table map[int]table

//go:noinline
func clearChosen(all [][]int, c choice) {
	for i := range all[c.n] {
		all[c.n][i] = 0
	}
}

//go:noinline
func clearLocal() [3][3]uint8 {
	grid := [3][3]uint8{{4, 4, 4}, {5, 1, 5}, {6, 6, 6}}
	for i := range grid[grid[1][1]] {
		grid[grid[1][1]][i] = 0
	}
	return grid
}

//go:noinline
func clearByVariable() [][]int {
	which := 1
	all := [][]int{{3, 3}, nil}
	pair := struct{ a, b int }{1, 2}
	all[1] = unsafe.Slice(&pair.a, 2)
	for i := range all[pair.a*which] {
		all[pair.a*which][i] = 0
	}
	return all
}

//go:noinline
func clearOwnMap(t table) {
	for k := range t[0] {
		delete(t[0], k)
	}
}

func clears() {
	all := [][]int{{2, 2, 2}, {1, 3, 3}}
	clearChosen(all, choice{(*leaf)(unsafe.Pointer(&all[1][0]))})
	fmt.Println(all, clearLocal(), clearByVariable())
	// Once key 0 is gone, t[0] is nil and nothing more is deleted. So over many tries, something stays.
	stays := false
	for range 100 {
		t := table{1: nil, 2: nil, 3: nil}
		t[0] = t
		clearOwnMap(t)
		stays = stays || len(t) > 0
	}
	fmt.Println(stays)
}

type quad [4]int

var shared quad

// Each of these makes an address in one object from the address of another.
//
//go:noinline
func rebased(element *int, from *quad, mask uintptr) [3]int {
	type P = unsafe.Pointer
	var own, left, right, model quad
	*(*int)(P(uintptr(P(element)) + uintptr(P(&own)) - uintptr(P(from)))) = 7
	(*quad)(P(uintptr(P(&left)) + (uintptr(P(&right))-uintptr(P(&left)))&mask))[1] = 8
	shared[1] = 1
	*(*int)(P(uintptr(P(&shared)) + uintptr(P(&model[1])) - uintptr(P(&model)))) = 9
	return [3]int{own[1], right[1], shared[1]}
}

func main() {
	fmt.Println(rebased(&shared[1], &shared, ^uintptr(0)))
	embedded()
	overlapping()
	appends()
	clears()
}
