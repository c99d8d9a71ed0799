// The names that the runtime gives for functions.
package main

import (
	"bytes"
	"fmt"
	"reflect"
	"runtime"
)

//go:noinline
func here() string {
	pc, _, _, _ := runtime.Caller(1)
	return runtime.FuncForPC(pc).Name()
}

//go:noinline
func nameOf(f any) string { return runtime.FuncForPC(reflect.ValueOf(f).Pointer()).Name() }

//go:noinline
func both(f func(), name string) string { return nameOf(f) + " " + name }

type route struct{ handle func() string }

// Literals are numbered in the order of initialization, whether or not their variable is static.
var (
	late   = nameOf(func() { _ = early })
	early  = here()
	routes = []*route{{func() string { return here() }}, {func() string { return nameOf(func() {}) }}}
	_      = func() {}
	mixed  = []any{&route{func() string { return here() }}, nameOf(func() {})}
)

var first, second = here(), both(func() {}, nameOf(func() {}))

const debug = false

var verbose bool

//go:noinline
func ordered() {
	if debug && verbose {
		fmt.Println(nameOf(func() {}))
	}
	fmt.Println(both(func() {}, nameOf(func() {})))
	for i := 0; i < 1; fmt.Println(nameOf(func() {})) {
		i++
		fmt.Println(nameOf(func() {}))
	}
	switch {
	default:
		fmt.Println(nameOf(func() {}))
	case nameOf(func() {}) == "":
	}
}

func twice(n int) int { return 2 * n }

// Its first instruction is of an inlined call.
func startsInlined(n int) int { return twice(n) }

func creator(done chan string) {
	stack := make([]byte, 1<<12)
	_, rest, _ := bytes.Cut(stack[:runtime.Stack(stack, false)], []byte("created by "))
	done <- string(bytes.Fields(rest)[0])
}

func spawn(done chan string) { go creator(done) }

func once(yield func() bool) { yield() }

func main() {
	fmt.Println(late, early, routes[0].handle(), routes[1].handle(), mixed[0].(*route).handle(), mixed[1])
	fmt.Println(first, second, nameOf(startsInlined))
	ordered()
	done := make(chan string)
	spawn(done)
	fmt.Println(<-done)
	for range once {
		go creator(done)
	}
	fmt.Println(<-done)
}
