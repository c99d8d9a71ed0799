// Deferred calls that a function makes itself, and what the runtime makes of them in a panic.
package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"syscall"
	"unsafe"
)

var trail []string

func note(values ...any) { trail = append(trail, fmt.Sprint(values...)) }

func stop(at, here int) {
	if at == here {
		runtime.GC()
		panic(here)
	}
}

// The bits of mask choose the statements that run. It returns at leave, and panics at fail.
func ladder(mask, leave, fail int) (sum int, text *string) {
	if leave == 0 {
		return -1, nil
	}
	if mask&1 != 0 {
		defer func() { note("outer ", recover()); sum++ }()
	}
	word := fmt.Sprint("w", mask)
	text = &word
	stop(fail, 1)
	if mask&2 != 0 {
		defer note("second ", sum, word)
	}
	if leave == 1 {
		return 10, text
	}
	switch {
	case mask&4 != 0:
		defer func() { sum *= 2; stop(fail, 2) }()
		fallthrough
	default:
		defer func() { runtime.GC(); *text += "!" }()
	case mask&8 != 0:
		defer func() { note("inner ", recover()); stop(fail, 3) }()
	}
	sum = 5
	stop(fail, 4)
	stop(fail, 3)
	return sum + 100, text
}

func eight(fail int) {
	defer note(1)
	defer note(2)
	defer func() { note(3, recover()) }()
	defer stop(fail, 4)
	defer note(5)
	defer func() { note(6, recover()) }()
	defer stop(fail, 7)
	defer note(8)
	stop(fail, 9)
}

func nine() {
	defer note(1)
	defer note(2)
	defer note(3)
	defer note(4)
	defer note(5)
	defer note(6)
	defer note(7)
	defer note(8)
	defer note(9)
}

func jumpsBack(n int) {
again:
	defer note("back ", n)
	if n--; n > 0 {
		goto again
	}
}

func callsNil() {
	var missing func()
	defer note("after nil")
	defer missing()
	note("before nil")
}

func exits(done chan bool) {
	defer close(done)
	defer func() { note("exit ", recover()) }()
	defer runtime.Goexit()
	defer note("first")
}

// Nothing but a load stands between the defer and the way out.
func faults(p *byte) (b byte) {
	b = *(*byte)(unsafe.Add(unsafe.Pointer(p), 0))
	defer recovers()
	return *(*byte)(unsafe.Add(unsafe.Pointer(p), 1))
}

func recovers() { note("fault ", recover() != nil) }

func deep(n int) (total int) {
	var room [200]int
	room[n] = n
	defer func() { total += room[n] }()
	if n == 0 {
		return 0
	}
	return deep(n - 1)
}

func show(name string, run func()) {
	defer func() {
		fmt.Println(name, trail, recover())
		trail = nil
	}()
	run()
}

func main() {
	for mask := range 16 {
		for leave := range 3 {
			for fail := range 5 {
				show(fmt.Sprint(mask, leave, fail), func() {
					sum, text := ladder(mask, leave, fail)
					if note(sum); text != nil {
						note(*text)
					}
				})
			}
		}
	}
	for _, fail := range []int{0, 4, 7, 9} {
		show("eight", func() { eight(fail) })
	}
	show("nine", nine)
	show("goto", func() { jumpsBack(3) })
	show("nil", callsNil)
	show("exit", func() {
		done := make(chan bool)
		go exits(done)
		<-done
	})
	show("deep", func() { note(deep(150)) })

	size := syscall.Getpagesize()
	pages, _ := syscall.Mmap(-1, 0, 2*size, syscall.PROT_READ, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	syscall.Mprotect(pages[size:], syscall.PROT_NONE)
	debug.SetPanicOnFault(true)
	show("fault", func() { note(faults(&pages[size-1])) })
}
