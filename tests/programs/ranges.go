// A range over an array skips its operand exactly when there is at most one variable and the length is constant.
package main

import "fmt"

type pair = [2]int

func same[T any](x T) T { return x }

func parameter[T ~[2]int](p *T) {
	for range *p {
	}
}

func pointerParameter[T ~*[2]int](s []T) {
	for range s[1] {
	}
}

func arrayOfParameter[T any](x any) {
	for range x.([2]T) {
	}
}

func lengthOfParameter[T ~[1]int](s []pair, t T) {
	for range s[len(t)] {
	}
}

func main() {
	var (
		none []pair
		null *pair
		box  any
	)
	closed := make(chan int)
	close(closed)
	for number, f := range []func(){
		func() {
			for range *null {
			}
		},
		func() {
			for i, _ := range none[1] {
				_ = i
			}
		},
		func() {
			for range box.(*pair) {
			}
		},
		func() {
			for range none[2:][len(pair{})] {
			}
		},
		func() {
			for range none[len(none)] {
			}
		},
		func() {
			for range none[<-closed] {
			}
		},
		func() {
			for range *same(null) {
			}
		},
		func() {
			for range same(null) {
			}
		},
		func() {
			for range map[bool]pair{}[null == nil && none[0][0] == 0] {
			}
		},
		func() {
			for range [2]any{none[0], func() { same(0) }} {
			}
		},
		func() { parameter(null) },
		func() { pointerParameter[*pair](nil) },
		func() { arrayOfParameter[int](nil) },
		func() { lengthOfParameter(none, [1]int{}) },
	} {
		func() {
			defer func() { fmt.Println(number, "panics:", recover() != nil) }()
			f()
		}()
	}
}
