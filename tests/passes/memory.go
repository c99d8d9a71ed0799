// asmcheck

package passes

type pair struct{ a, b int }

// ingot:filecheck after=loads
// CHECK: [[X:v[0-9]+]] = Arg <I64> [1]
// CHECK-COUNT-3: Store
// CHECK: Return [[X]] v
// ingot:filecheck after=stores
// CHECK-NOT: = Load
// CHECK-COUNT-2: = Store
// CHECK-NOT: = Store
func storesReachLoadsAndCoverStores(p *pair, x, y int) int {
	p.a = x
	p.b = y
	r := p.a
	p.a = y
	return r
}

// A panic between two stores can see the first.
//
// ingot:filecheck after=optimize
// CHECK: Store <Mem> [[P:v[0-9]+]] v
// CHECK: NilCheck
// CHECK: Store <Mem> [[P]] v
func storeBeforeACheck(p, q *int, x, y int) {
	*p = x
	_ = *q
	*p = y
}

// ingot:filecheck amd64 arm64 after=optimize
// CHECK: [[BOTH:v[0-9]+]] = Load <I16>
// CHECK-NEXT: ZExt <I64> [[BOTH]]
// CHECK-NOT: {{Load|ByteSwap}}
func lowByteFirst(b *[2]byte) uint64 { return uint64(b[0]) | uint64(b[1])<<8 }

// ingot:filecheck amd64 arm64 after=optimize
// CHECK: [[BOTH:v[0-9]+]] = Load <I16>
// CHECK-NEXT: ByteSwap <I16> [[BOTH]]
// CHECK-NOT: = Load
func highByteFirst(b *[2]byte) uint64 { return uint64(b[1]) | uint64(b[0])<<8 }

// ingot:filecheck amd64 arm64 after=optimize
// CHECK: [[BOTH:v[0-9]+]] = Trunc <I16>
// CHECK-NEXT: Store <Mem> {{v[0-9]+}} [[BOTH]]
// CHECK-NOT: Store
func storeLowByteFirst(b *[2]byte, x uint64) { b[0], b[1] = byte(x), byte(x>>8) }

// ingot:filecheck amd64 arm64 after=optimize
// CHECK: [[BOTH:v[0-9]+]] = ByteSwap <I16>
// CHECK-NEXT: Store <Mem> {{v[0-9]+}} [[BOTH]]
// CHECK-NOT: Store
func storeHighByteFirst(b *[2]byte, x uint64) { b[1], b[0] = byte(x), byte(x>>8) }

// ingot:filecheck after=optimize
// CHECK-COUNT-2: Store
func storeUnrelatedBytes(b *[2]byte, x uint64) { b[0], b[1] = byte(x), byte(x>>9) }

// ingot:filecheck amd64 arm64 after=optimize
// CHECK-NOT: Call
// CHECK: Load <I64>
// CHECK-NOT: Call
func shortComparison(s string) bool { return s == "12345678" }

var first, second [10]int
var other int

// ingot:filecheck after=optimize
// CHECK-NOT: slot
// CHECK: Store
// CHECK: Move
// CHECK-NOT: Move
func copySkipsATemporary(x int) {
	temporary := first
	other = x
	second = temporary
}

// ingot:filecheck after=optimize
// CHECK: Move
// CHECK: Store
// CHECK: Move
func copyOfWhatChanges(x int) {
	temporary := first
	first[0] = x
	second = temporary
}

// ingot:filecheck after=clean
// CHECK: Alloc
// ingot:filecheck after=prepare
// CHECK-NOT: {{Alloc|Store|Load}}
// CHECK: Return
func localObject(x int) int {
	p := &pair{a: x}
	return p.a + p.b
}

// The index is a constant only once the rules have run.
//
// ingot:filecheck after=branches
// CHECK: Store
// CHECK: Load
// ingot:filecheck after=promote
// CHECK: [[Y:v[0-9]+]] = Arg <I64> [1]
// CHECK-NEXT: Return [[Y]]
func indexBecomesConstant(x, y int) int {
	var a [2]int
	a[x-x] = y
	return a[0]
}

// ingot:filecheck after=rebranch
// CHECK: runtime.slicebytetostring
// ingot:filecheck after=readers
// CHECK-NOT: slicebytetostring
// CHECK: runtime.mapaccess1_faststr
func lookUpBytes(m map[string]int, b []byte) int {
	key := string(b)
	return m[key]
}

// The map keeps its key, so the bytes must be copied.
//
// ingot:filecheck after=readers
// CHECK: runtime.slicebytetostring
// CHECK: runtime.mapassign_faststr
func insertBytes(m map[string]int, b []byte) {
	key := string(b)
	m[key] = 1
}

// ingot:filecheck amd64 arm64 after=readers
// CHECK: runtime.memmove
// ingot:filecheck amd64 arm64 after=expand
// CHECK-NOT: Call
// CHECK: [[ALL:v[0-9]+]] = Load <I64>
// CHECK: Store <Mem> {{v[0-9]+}} [[ALL]]
// CHECK-NOT: Call
func shortCopy(to, from *[8]byte) { copy(to[:], from[:]) }

// ingot:filecheck amd64 arm64 after=stores
// CHECK-COUNT-2: Store
// ingot:filecheck amd64 arm64 after=combine
// CHECK: [[BOTH:v[0-9]+]] = Const <I16> [513]
// CHECK: Store <Mem> {{v[0-9]+}} [[BOTH]]
// CHECK-NOT: Store
func twoConstants(b *[2]byte) { b[0], b[1] = 1, 2 }

var lastName string

//go:noinline
func runNow(f func()) { f() }

// Only what name points to leaks.
//
// ingot:filecheck after=escape
// CHECK-NOT: {{newobject|mallocgc}}
func oneCaptureLeaks(name string) (count int) {
	runNow(func() {
		count++
		lastName = name
	})
	return count
}

// The same where the closure is inlined, and yet has to exist.
//
// ingot:filecheck after=escape
// CHECK-NOT: {{newobject|mallocgc}}
func oneDeferredCaptureLeaks(name string) (count int) {
	defer func() {
		count++
		lastName = name
	}()
	runNow(nil)
	return 1
}

// Without -race the detector hears nothing.
//
// ingot:filecheck after=races
// CHECK-NOT: {{Watch|Call}}
// CHECK: Store
// CHECK-NOT: {{Watch|Call}}
func unwatched(p, q *int) { *p = *q }
