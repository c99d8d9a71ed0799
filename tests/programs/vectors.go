// What random loops do not reach: vector loops that are preempted, that spill, that fuse, or whose lengths lie.
package main

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"
)

func check(name string, ok bool) {
	if !ok {
		println(name, "is wrong")
	}
}

// spin never calls, so only a signal can stop it. Each goroutine keeps other numbers in its vectors.
//
//go:noinline
func spin(s []uint32, key uint32, want uint32, stop *atomic.Bool) bool {
	for !stop.Load() {
		var sum uint32
		for _, v := range s {
			sum += v ^ key
		}
		if sum != want {
			return false
		}
	}
	return true
}

//go:novectorize
func sumByHand(s []uint32, key uint32) (sum uint32) {
	for _, v := range s {
		sum += v ^ key
	}
	return sum
}

func preempted() {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	s := make([]uint32, 1<<18)
	for i := range s {
		s[i] = uint32(i) * 2654435761
	}
	var stop atomic.Bool
	var all sync.WaitGroup
	for key := range uint32(3) {
		all.Go(func() { check("a preempted sum", spin(s, key<<20, sumByHand(s, key<<20), &stop)) })
	}
	var stats runtime.MemStats
	for range 12 {
		runtime.ReadMemStats(&stats)
		runtime.Gosched()
	}
	stop.Store(true)
	all.Wait()
	println("preempted")
}

// crowded needs more vectors than any machine has registers, beside floats that live through the loop.
//
//go:noinline
func crowded(s []int32, k *[12]int32, x, y float64) (int32, float64) {
	var a, b, c, d, e, f, g, h, i, j, l, m int32
	k0, k1, k2, k3, k4, k5, k6, k7, k8, k9, k10, k11 := k[0], k[1], k[2], k[3], k[4], k[5], k[6], k[7], k[8], k[9], k[10], k[11]
	x, y = x+y, x-y
	for _, v := range s {
		a += v ^ k0 + 101
		b ^= v + k1 | 202
		c += v&k2 ^ 303
		d ^= v - k3 ^ 404
		e += v | k4 ^ 505
		f ^= v + k5&606
		g += v ^ k6 | 707
		h ^= (v + k7) & 808
		i += v&k8 | 909
		j ^= (v - k9) | 1010
		l += (v | k10) & 1111
		m ^= (v+k11)&1212 + 1313
	}
	return a + 3*b + 5*c + 7*d + 11*e + 13*f + 17*g + 19*h + 23*i + 29*j + 31*l + 37*m, x / y
}

func spilled() {
	s, k := make([]int32, 203), new([12]int32)
	for i := range s {
		s[i] = int32(i*i) * 40503
		k[i%12] += s[i] >> 3
	}
	for _, n := range []int{0, 40, 64, 203} {
		total, quotient := crowded(s[:n], k, 3, 1)
		println("crowded", total, quotient == 2)
	}
}

// Where products are fused, a vector must fuse the same ones as a single trip.
//
//go:noinline
func fuse(d, a, b []float32, k, l float32) {
	n := len(a)
	d0, d1, d2, d3, d4, d5 := d[:n], d[n:][:n], d[2*n:][:n], d[3*n:][:n], d[4*n:][:n], d[5*n:][:n]
	for i, v := range a {
		d0[i] = v*k + b[i]*l
	}
	for i, v := range a {
		d1[i] = v*k - b[i]*l
	}
	for i, v := range a {
		d2[i] = v*k - b[i]
	}
	for i, v := range a {
		d3[i] = k*l + v
	}
	for i, v := range a {
		d4[i] = float32(v*k) + b[i]*v
	}
	for i, v := range a {
		d5[i] = -(v * k) + b[i]
	}
}

func fused() {
	const n = 64
	a, b, all := make([]float32, n), make([]float32, n), make([]float32, 6*n)
	for i := range a {
		a[i], b[i] = float32(math.Sqrt(float64(i+2))), 1/float32(i+3)
	}
	fuse(all, a, b, 1.0/3, -7.0/9)
	for i := range a {
		var one [6]float32
		fuse(one[:], a[i:i+1], b[i:i+1], 1.0/3, -7.0/9)
		for form, want := range one {
			check("a fused product", all[form*n+i] == want)
		}
	}
	println("fused")
}

// These are given a length that promises more than is there, as code that handles C strings does.
//
//go:noinline
func length(s []byte) int {
	for i, c := range s {
		if c == 0 {
			return i
		}
	}
	return -1
}

//go:noinline
func mismatch(a, b []byte) int {
	for i, c := range a {
		if c == 0 || c != b[i] {
			return i
		}
	}
	return -1
}

//go:noinline
func lastZero(s []byte) (i int) {
	for i = len(s) - 1; i >= 0 && s[i] != 0; i-- {
	}
	return len(s) - i
}

//go:noinline
func sumOfChosen(chosen []int32, p unsafe.Pointer) (sum int32) {
	for i, c := range chosen {
		if c > 0 {
			sum += *(*int32)(unsafe.Add(p, 4*i))
		}
	}
	return sum
}

// The branches are all that keeps this load within values.
//
//go:noinline
func sumBelow(limits []int, values []int) (sum int) {
	for i, limit := range limits {
		if i < limit && limit <= len(values) {
			sum += values[i]
		}
	}
	return sum
}

func guarded() {
	const span = 1 << 16
	all, _ := syscall.Mmap(-1, 0, 3*span, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	memory := all[span : 2*span]
	syscall.Mprotect(memory, syscall.PROT_READ|syscall.PROT_WRITE)
	for i := range memory {
		memory[i] = 1
	}
	memory[0], memory[span-1] = 0, 0
	ones := append([]byte(nil), memory[1:]...)
	for _, start := range []int{0, 4000, 9000} {
		for n := start + 1; n < start+300; n++ {
			check("a length", length(all[2*span-n:]) == n-1)
			check("a mismatch", mismatch(ones, all[2*span-n:]) == n-1)
			check("a search downward", lastZero(all[:span+n]) == n)
		}
	}
	chosen, limits := make([]int32, 200), make([]int, 200)
	for i := range 5 {
		chosen[i], limits[i] = 1, 5
	}
	end := unsafe.Pointer(&memory[span-40])
	println("guarded", sumOfChosen(chosen, unsafe.Add(end, 20)), sumBelow(limits, unsafe.Slice((*int)(end), 5)))
}

func main() {
	preempted()
	spilled()
	fused()
	guarded()
}
