// What the collector needs of code: stack maps across growth, stack objects and write barriers.
package main

import (
	"reflect"
	"runtime"
	"unsafe"
)

type node struct {
	left, right *node
	label       string
	boxed       any
}

func build(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{build(depth - 1), build(depth - 1), string(rune('a' + depth)), depth * 1000}
}

func (n *node) weight() int {
	if n == nil {
		return 0
	}
	return n.left.weight() + n.right.weight() + int(n.label[0]) + n.boxed.(int)
}

type large struct {
	pointers [5]*node
	filler   [7]int
}

//go:noinline
func descend(depth int, link *node, byValue large) (large, int) {
	here := node{left: link, label: "x", boxed: depth}
	if depth == 0 {
		runtime.GC()
		return byValue, here.weight()
	}
	byValue.pointers[depth%5] = build(2)
	result, weight := descend(depth-1, &here, byValue)
	return result, weight + byValue.pointers[depth%5].weight()
}

var shared [16]large

// Pointers move between objects while the collector marks them.
func shuffle(rounds int) (weight int) {
	for i := range rounds {
		a, b := &shared[i%16], &shared[i*7%16]
		a.pointers[i%5], b.pointers[0] = b.pointers[0], build(3)
		*a, *b = *b, *a
		if i%11 == 0 {
			*b = large{}
		}
	}
	for i := range shared {
		for _, n := range shared[i].pointers {
			weight += n.weight()
		}
	}
	return weight
}

//go:noinline
func afterCollecting(depth int) reflect.Value {
	runtime.GC()
	return reflect.ValueOf(build(depth))
}

func weigh(a, b unsafe.Pointer) int { return (*node)(a).weight() + (*node)(b).weight() }

func main() {
	// The first integer becomes a pointer again before the second call collects.
	println(weigh(unsafe.Pointer(afterCollecting(1).Pointer()), unsafe.Pointer(afterCollecting(2).Pointer())))

	result, weight := descend(500, nil, large{})
	println(result.pointers[1].weight(), weight, shuffle(3000))

	freed := make(chan string, 1)
	dead := build(1)
	runtime.AddCleanup(dead, func(label string) { freed <- label }, dead.label)
	for len(freed) == 0 {
		runtime.GC()
	}
	println(<-freed)
}
