// A closure sees every assignment that runs after it is made, wherever that stands in the text.
// gc 1.26 gets all of these wrong.
package main

import "fmt"

var held func() int

//go:noinline
func hold(f func() int) int {
	held = f
	return -1
}

//go:noinline
func holdChannel(f func() int) chan int {
	held = f
	return nil
}

func ready(n int) chan int {
	c := make(chan int, 1)
	c <- n
	return c
}

func defaultFirst(tag int) int {
	x := 1
	switch tag {
	default:
		x = 2
	case hold(func() int { return x }):
	}
	return held()
}

func fallsInto(tag int) int {
	x := 1
	switch {
	default:
		fallthrough
	case tag == 5:
		x = 3
	case hold(func() int { return x }) == 0:
	}
	return held()
}

func selectBody() int {
	x := 1
	select {
	case <-ready(0):
		x = 4
	case <-holdChannel(func() int { return x }):
	}
	return held()
}

func selectTarget() int {
	x := 1
	select {
	case x = <-ready(5):
	case (chan int)(nil) <- hold(func() int { return x }):
	}
	return held()
}

func selectDefault() int {
	var x struct{ a, b int }
	select {
	default:
		x.b++
	case v, ok := <-holdChannel(func() int { return 5 + x.b }):
		fmt.Println("wrong", v, ok)
	}
	return held()
}

func main() {
	fmt.Println(defaultFirst(0), fallsInto(0), selectBody(), selectTarget(), selectDefault())
}
