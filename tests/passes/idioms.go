// asmcheck

package passes

import "math/bits"

// Only growth stores the capacity and the pointer.
//
// ingot:filecheck after=lower
// CHECK: Store
// CHECK-NOT: OffPtr <Ptr> [16]
// CHECK: Return
// CHECK: runtime.growslice
// CHECK: OffPtr <Ptr> [16]
func appendInPlace(p *[]int, x int) { *p = append(*p, x) }

// ingot:filecheck after=lower
// CHECK-NOT: {{Alloc|runtime.makeslice}}
// CHECK: runtime.growslice
// CHECK: runtime.memclrNoHeapPointers
func appendZeros(s []int, n int) []int { return append(s, make([]int, n)...) }

// ingot:filecheck after=lower
// CHECK: Alloc <Mem> {32/8 implicit scratch
// CHECK: runtime.growslice
func appendInTheFrame(n int) int {
	var s []int
	for i := range n {
		s = append(s, i)
	}
	return len(s)
}

// ingot:filecheck after=lower
// CHECK: runtime.mallocgc
// CHECK: runtime.memmove
func makeAndCopy(s []int) []int {
	t := make([]int, len(s))
	copy(t, s)
	return t
}

// ingot:filecheck after=lower
// CHECK: runtime.memclrNoHeapPointers
// CHECK-NOT: Store
func clearNumbers(s []int) {
	for i := range s {
		s[i] = 0
	}
}

// ingot:filecheck after=lower
// CHECK: runtime.memclrHasPointers
// CHECK-NOT: Store
func clearPointers(s []*int) {
	for i := range s {
		s[i] = nil
	}
}

// ingot:filecheck after=lower
// CHECK-NOT: mapIterStart
// CHECK: runtime.mapclear
func clearMap(m map[int]int) {
	for k := range m {
		delete(m, k)
	}
}

// The loop cannot delete a NaN, and mapclear would.
//
// ingot:filecheck after=lower
// CHECK-NOT: mapclear
// CHECK: runtime.mapIterStart
// CHECK-NOT: mapclear
func clearMapOfFloats(m map[float64]int) {
	for k := range m {
		delete(m, k)
	}
}

// ingot:filecheck after=lower
// CHECK-NOT: stringtoslicerune
// CHECK: runtime.countrunes
func countRunes(s string) int { return len([]rune(s)) }

// ingot:filecheck after=lower
// CHECK-NOT: concatstring
// CHECK: runtime.concatbyte2
// CHECK-NOT: stringtoslicebyte
func concatenateToBytes(a, b string) []byte { return []byte(a + b) }

// ingot:filecheck after=lower
// CHECK-NOT: Call
// CHECK: Load <I8>
// CHECK-NOT: Call
func rangeOverBytes(s string) (n int) {
	for _, b := range []byte(s) {
		n += int(b)
	}
	return n
}

// ingot:filecheck after=lower
// CHECK: slot s0 pinned
// CHECK-NOT: deferproc
// CHECK: CallClosure
func deferOnce(f func()) { defer f() }

// ingot:filecheck after=lower
// CHECK: runtime.deferproc
// CHECK-NOT: CallClosure
func deferInALoop(f func()) {
	for range 3 {
		defer f()
	}
}

// ingot:filecheck after=lower
// CHECK: JumpTable
func denseSwitch(x int, p *int) {
	switch x {
	case 0:
		*p = 5
	case 1:
		*p = 9
	case 2:
		*p = 2
	case 3:
		*p = 7
	case 4:
		*p = 11
	case 5:
		*p = 3
	case 6:
		*p = 1
	case 7:
		*p = 8
	}
}

// ingot:filecheck after=lower
// CHECK-NOT: JumpTable
// CHECK: If
// CHECK-NOT: JumpTable
func sparseSwitch(x int, p *int) {
	switch x {
	case 0:
		*p = 5
	case 100:
		*p = 9
	case 200:
		*p = 2
	case 300:
		*p = 7
	case 400:
		*p = 11
	case 500:
		*p = 3
	case 600:
		*p = 1
	case 700:
		*p = 8
	}
}

// ingot:filecheck after=lower
// CHECK-NOT: selectgo
// CHECK: runtime.selectnbsend
func trySend(c chan int) {
	select {
	case c <- 1:
	default:
	}
}

// ingot:filecheck after=lower
// CHECK: runtime.staticuint64s
// CHECK-NOT: Alloc
func boxByte(b byte) any { return b }

// ingot:filecheck after=lower
// CHECK: go:box.
// CHECK-NOT: Alloc
func boxConstant() any { return 1000 }

// ingot:filecheck after=lower
// CHECK: Alloc
// CHECK-NOT: Alloc
func captureByValue(x int) func() int { return func() int { return x } }

// ingot:filecheck after=lower
// CHECK-COUNT-2: Alloc
func captureWhatChanges(x int) func() int {
	return func() int {
		x++
		return x
	}
}

// ingot:filecheck amd64 arm64 after=lower
// CHECK-NOT: Call
// CHECK: TrailingZeros <I64>
func intrinsic(x uint64) int { return bits.TrailingZeros64(x) }

// ingot:filecheck after=lower
// CHECK-NOT: slicebytetostring
// CHECK: runtime.mapaccess1_faststr
func bytesAsAKey(m map[string]int, b []byte) int { return m[string(b)] }

// ingot:filecheck after=lower
// CHECK-NOT: slicebytetostring
// CHECK: runtime.memequal
func bytesCompared(b []byte, s string) bool { return string(b) == s }

// A store to an element may change *p itself, which the loop reads on every trip.
//
// ingot:filecheck after=lower
// CHECK-NOT: memclr
// CHECK: Store
// CHECK-NOT: memclr
func clearWhatIsIndexed(p *tree) {
	for i := range *p {
		(*p)[i] = nil
	}
}

type tree []tree
