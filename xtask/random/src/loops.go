package main

import (
	"math"
	"math/bits"
	"runtime"
	"syscall"
	"unsafe"
)

type numeric interface {
	uint8 | int8 | uint16 | int16 | uint32 | int32 | uint64 | int64 | float32 | float64
}

const (
	workers = 3
	// A multiple of any page's size.
	span = 1 << 16
)

// A bench has three stretches of memory, each between pages that cannot be touched.
type bench struct {
	memory [3][]byte
	seed   uint64
	hash   uint64
}

func newBench() *bench {
	b := new(bench)
	for i := range b.memory {
		all, err := syscall.Mmap(-1, 0, 3*span, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
		if err == nil {
			b.memory[i] = all[span : 2*span]
			err = syscall.Mprotect(b.memory[i], syscall.PROT_READ|syscall.PROT_WRITE)
		}
		if err != nil {
			panic(err)
		}
	}
	return b
}

func mix(hash, word uint64) uint64 {
	return bits.RotateLeft64(hash^word, 23) * 0x9e3779b97f4a7c15
}

func (b *bench) random() uint64 {
	b.seed = b.seed*6364136223846793005 + 1442695040888963407
	return b.seed ^ b.seed>>29
}

func (b *bench) below(n int) int { return int(b.random() >> 33 % uint64(n)) }

func isFloat[T numeric]() bool {
	one := T(1)
	return one/2 != 0
}

func size[T numeric]() int { return int(unsafe.Sizeof(T(0))) }

// bitsOf tells no NaNs apart.
func bitsOf[T numeric](x T) uint64 {
	switch {
	case x != x:
		return 1
	case isFloat[T]():
		return math.Float64bits(float64(x))
	}
	return uint64(x)
}

func number(flag bool) uint8 {
	if flag {
		return 1
	}
	return 0
}

var (
	oddFloats   = []float64{0, math.Copysign(0, -1), 1, -1, 0.5, 2.5, -1.5, 1e30, 3e9, 1e-40, math.Inf(1), math.Inf(-1), math.NaN()}
	oddIntegers = []int64{0, 1, 2, 3, 7, 32, 100, 127, 128, 255, 256, 32767, 32768, -1, -2, 1<<31 - 1, 1 << 31, 1<<63 - 1, -1 << 63}
)

func element[T numeric](b *bench, isOdd bool) T {
	switch {
	case isFloat[T]() && isOdd:
		return T(oddFloats[b.below(len(oddFloats))])
	case isFloat[T]():
		return T(float64(int32(b.random())) / 1e6)
	case isOdd:
		return T(oddIntegers[b.below(len(oddIntegers))])
	}
	return T(b.random())
}

// fill often makes most elements equal, so that a search goes far.
func fill[T numeric](b *bench, s []T, style int) {
	usual := element[T](b, true)
	for i := range s {
		s[i] = usual
		if style < 2 {
			s[i] = element[T](b, style == 0)
		}
	}
	for count := b.below(3); count > 0 && len(s) > 0; count-- {
		s[b.below(len(s))] = element[T](b, count == 1)
	}
}

// at gives n elements from this byte on, rounded down to a whole element.
func at[T numeric](memory []byte, offset, n int) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), len(memory)/size[T]())[offset/size[T]():][:n:n]
}

func last[T numeric](memory []byte, n int) []T { return at[T](memory, span-n*size[T](), n) }

func note[T numeric](b *bench, s []T) {
	for _, x := range s {
		b.hash = mix(b.hash, bitsOf(x))
	}
}

func (b *bench) recovered() {
	if err, ok := recover().(error); ok {
		for _, c := range []byte(err.Error()) {
			b.hash = mix(b.hash, uint64(c))
		}
	}
}

func call[D, A, B numeric](t *bench, f func([]D, []A, []B, int64) uint64, d []D, a []A, b []B) {
	defer t.recovered()
	t.hash = mix(t.hash, f(d, a, b, element[int64](t, t.below(2) == 0)))
}

// A NaN that is stored through one slice must not be read as something else through another.
func canShare[T, U numeric]() bool {
	return isFloat[T]() == isFloat[U]() && (!isFloat[T]() || size[T]() == size[U]())
}

func try[D, A, B numeric](t *bench, f func([]D, []A, []B, int64) uint64, n, layout int) {
	const margin, middle = 40, span / 4
	m, lengths := t.memory, [3]int{n, n, n}
	// The wider slices show a store beside the elements that the loop is given.
	wideD, wideA, wideB := last[D](m[0], n+margin), last[A](m[1], n), last[B](m[2], n+margin)
	d, a, b := wideD[margin:], wideA, wideB[margin:]
	switch layout {
	case 1:
		wideD, wideA, wideB = at[D](m[0], 0, n+margin), at[A](m[1], 0, n), at[B](m[2], 0, n+margin)
		d, a, b = wideD[:n:n], wideA, wideB[:n+t.below(margin)]
	case 2:
		// One is too short, so that the loop panics part-way.
		lengths[t.below(2)*2] = t.below(n + 1)
		d, b = last[D](m[0], lengths[0]), last[B](m[2], lengths[2])
	case 3, 4:
		// They overlap, at any distance.
		near := func(size int) int { return middle + size*(t.below(2*margin)-margin)>>t.below(7) }
		wideD = at[D](m[0], middle, n+margin)
		d = wideD[:n+t.below(margin)]
		if canShare[D, A]() && canShare[A, B]() && t.below(4) > 0 {
			a = at[A](m[0], near(size[A]()), n)
			wideA = a
		}
		if canShare[D, B]() && canShare[A, B]() && t.below(2) > 0 {
			wideB = at[B](m[0], near(size[B]()), n+margin)
			b = wideB
		}
	}
	style := t.below(5)
	fill(t, wideD, style)
	fill(t, wideB, style)
	fill(t, wideA, style)
	call(t, f, d, a, b)
	note(t, wideD)
	note(t, wideB)
}

func prepare[D, A, B numeric](f func([]D, []A, []B, int64) uint64) func(*bench) {
	return func(t *bench) {
		for n := range 131 {
			// Every length ends at a guard page, and takes two of the other layouts.
			for _, layout := range [...]int{0, 1 + n%2, 3} {
				try(t, f, n, layout)
			}
		}
		// Long enough for a search to start on vectors and to cross a page, and for a small total to overflow.
		for layout := range 15 {
			try(t, f, 200+t.below(40<<(layout%4*2)), layout%5)
		}
	}
}

func main() {
	// Stopping the world sends a signal to each worker, to preempt it.
	runtime.GOMAXPROCS(2)
	go func() {
		var stats runtime.MemStats
		for {
			runtime.ReadMemStats(&stats)
			pause := syscall.Timespec{Nsec: 300_000}
			syscall.Nanosleep(&pause, nil)
		}
	}()
	hashes, done := make([]uint64, len(cases)), make(chan bool)
	for worker := range workers {
		go func() {
			t := newBench()
			for index := worker; index < len(cases); index += workers {
				t.seed, t.hash = uint64(index), 0
				cases[index](t)
				hashes[index] = t.hash
			}
			done <- true
		}()
	}
	for range workers {
		<-done
	}
	for index, hash := range hashes {
		println(index, hash)
	}
}
