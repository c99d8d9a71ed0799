// A loop without calls must stop for the collector, and keep what only its registers point to.
package main

import (
	"runtime"
	"sync/atomic"
)

type ring struct {
	next  *ring
	value int
}

var stop atomic.Bool

//go:noinline
func newRing() *ring {
	last := &ring{value: 7}
	last.next = &ring{&ring{last, 7}, 7}
	return last
}

func main() {
	started, damaged := make(chan bool), make(chan int)
	go func() {
		count := 0
		close(started)
		for at := newRing(); !stop.Load(); at = at.next {
			count |= at.value ^ 7
		}
		damaged <- count
	}()
	<-started
	for range 10 {
		runtime.GC()
	}
	stop.Store(true)
	println("damage:", <-damaged)
}
