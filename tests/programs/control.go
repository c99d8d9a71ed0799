// Deferred calls, panics, closures, loop variables, ranges over functions, channels and the order of evaluation.
package main

var first, second = trace("first", third+1), trace("second", 2)
var third = trace("third", 3)

func trace(name string, value int) int { print(name, " "); return value }

func attempt(name string, f func()) {
	defer func() {
		switch r := recover().(type) {
		case error:
			println(name, r.Error())
		case string:
			println(name, r)
		}
	}()
	f()
}

func results() (plain int, shared string, large [4]int) {
	defer func() { shared += recover().(string) }()
	for i := range 2 {
		defer print("deferred", i, " ")
	}
	plain, shared, large[2] = 1, "s", 3
	panic("!")
}

func upTo(n int) func(func(int, string) bool) {
	return func(yield func(int, string) bool) {
		defer print("stopped ")
		for i := 0; i < n && yield(i, "v"); i++ {
		}
	}
}

func search(limit int) (found int) {
	defer func() { found *= 10 }()
outer:
	for i := range upTo(4) {
		for j, s := range upTo(4) {
			defer print(s, j, " ")
			switch {
			case j > i:
				continue outer
			case i+j == limit:
				return i*10 + j
			case i == 3:
				goto missing
			}
		}
	}
missing:
	return -1
}

func bump(p *int) int { *p++; return *p }

// Each arm knows how the second test goes, which complements a number and not a truth value.
//
//go:noinline
func complemented(first bool) string {
	n := 1
	if first {
		n = 2
		print("first ")
	}
	if ^n == -2 {
		return "one"
	}
	return "two"
}

func main() {
	println(complemented(false), complemented(true))
	println(first, second)
	plain, shared, large := results()
	println(plain, shared, large[2], search(3), search(9))

	var printers []func()
	for i := 0; i < 6; i++ {
		printers = append(printers, func() { i += 10; print(i, " ") })
		i++
	}
	for _, f := range append(printers, printers...) {
		f()
	}
	x, list := 0, []int{0, 0, 0}
	x, list[x], list[1] = 2, x+5, bump(&x)
	println(x, list[0], list[1], list[2])

	var nilMap map[any]int
	var nilArray *[1 << 20]int
	var boxed any = list
	zero, minus := 0, -1
	attempt("index", func() { _ = list[minus] })
	attempt("slice", func() { _ = list[x:zero] })
	attempt("array", func() { _ = [4]int(list) })
	attempt("nil", func() { nilArray[1<<19] = 1 })
	attempt("divide", func() { _ = x / zero })
	attempt("shift", func() { _ = x << minus })
	attempt("make", func() { _ = make([]int, minus, 4) })
	attempt("map", func() { nilMap[1]++ })
	attempt("assert", func() { _ = boxed.(error) })
	attempt("compare", func() { _ = boxed == boxed })
	attempt("iterator", func() {
		for range func(yield func() bool) { yield(); yield() } {
			break
		}
	})

	requests, replies := make(chan [3]string), make(chan int, 1)
	go func(out chan<- int) {
		for request := range requests {
			out <- len(request[2])
		}
		close(out)
	}(replies)
	for sent, open := 0, true; open; {
		var n int
		select {
		case requests <- [3]string{2: "abc"}:
			if sent++; sent == 3 {
				close(requests)
				requests = nil
			}
		case n, open = <-replies:
			print(n, " ")
		}
	}
	println()
}
