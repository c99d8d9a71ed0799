// Methods that only reflection can reach, and receivers that an interface holds in its own word.
// gc 1.26 passes the latter in a register, where their methods do not look.
package main

import (
	"fmt"
	"reflect"
)

type named interface{ Name() string }

type (
	pointee struct{ _ int }
	key     int
	sent    int
	result  int
	field   int
	boxed   struct{ _ string }
)

func (*pointee) Name() string { return "pointee" }
func (key) Name() string      { return "key" }
func (sent) Name() string     { return "sent" }
func (result) Name() string   { return "result" }
func (field) Name() string    { return "field" }
func (*boxed) Name() string   { return "boxed" }

func nameOf(t reflect.Type) string { return reflect.Zero(t).Interface().(named).Name() }

// Each is one pointer, but the array keeps it out of the registers.
type padded struct {
	_ [3]struct{}
	n *int
}
type wrapped struct{ padded }
type generic[T any] struct {
	_ [2][0]T
	m map[int]T
}

//go:noinline
func (p padded) Add(a, b int) int { return *p.n + 10*a + b }

func (g generic[T]) Add(a, b int) int { return len(g.m) + a*b }

type adder interface{ Add(a, b int) int }

//go:noinline
func addAll(values ...any) {
	for _, value := range values {
		bound := value.(adder).Add
		arguments := []reflect.Value{reflect.ValueOf(5), reflect.ValueOf(6)}
		fmt.Println(value.(adder).Add(1, 2), bound(3, 4), reflect.ValueOf(value).Method(0).Call(arguments)[0])
	}
}

func main() {
	fmt.Println(
		nameOf(reflect.TypeFor[**pointee]().Elem()),
		nameOf(reflect.TypeFor[map[key]bool]().Key()),
		nameOf(reflect.TypeFor[chan [1]sent]().Elem().Elem()),
		nameOf(reflect.TypeFor[func() result]().Out(0)),
		nameOf(reflect.TypeFor[struct{ F field }]().Field(0).Type),
		nameOf(reflect.PointerTo(reflect.TypeFor[[]boxed]().Elem())),
	)
	n := 100
	p := padded{n: &n}
	fmt.Println(adder(p).Add(7, 8))
	addAll(p, &p, wrapped{p}, generic[string]{m: map[int]string{1: ""}})
}
