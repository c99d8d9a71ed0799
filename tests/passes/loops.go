// asmcheck

package passes

// ingot:filecheck after=late-cse
// CHECK: Phi
// CHECK: Mul
// ingot:filecheck after=hoist
// CHECK: Mul
// CHECK: Phi
// CHECK-NOT: Mul
func invariantProduct(s []int, x, y int) (n int) {
	for _, v := range s {
		n += v ^ x*y
	}
	return n
}

// A store to the slice may change what p points to.
//
// ingot:filecheck after=hoist
// CHECK-NOT: Load
// CHECK: Phi
// CHECK: Load
// CHECK: Store
func notInvariant(s []int, p *int) {
	for i := range s {
		s[i] = *p + 1
	}
}

// The loop stays for the case that it panics.
//
// ingot:filecheck after=rebranch
// CHECK-NOT: Call
// ingot:filecheck after=clears
// CHECK-DAG: memclrNoHeapPointers
// CHECK-DAG: CheckBounds
func clearsUpTo(s []int, n int) {
	for i := 0; i < n; i++ {
		s[i] = 0
	}
}

// Four trips without a check run ahead of the plain loop, which keeps its own.
//
// ingot:filecheck after=hoist
// CHECK: Store
// CHECK-NOT: Store
// ingot:filecheck after=optimize
// CHECK-NOT: CheckBounds
// CHECK: Store
// CHECK-NOT: CheckBounds
// CHECK: Store
// CHECK-NOT: CheckBounds
// CHECK: Store
// CHECK-NOT: CheckBounds
// CHECK: Store
// CHECK: CheckBounds
// CHECK: Store
// CHECK-NOT: Store
func runningSums(sums, s []int) {
	sum := 0
	for i, v := range s {
		sum += v
		sums[i] = sum
	}
}

// ingot:filecheck after=hoist
// CHECK: Phi
// ingot:filecheck after=unroll
// CHECK-NOT: Phi
// CHECK-NOT: SlotAddr
func threeTrips(x, y, z int) (n int) {
	for _, v := range [3]int{x, y, z} {
		n = n*31 + v
	}
	return n
}

// The capacity is the length all along.
//
// ingot:filecheck after=resimplify
// CHECK: Phi <I64>
// CHECK: Phi <I64>
// ingot:filecheck after=twins
// CHECK: Phi <I64>
// CHECK-NOT: Phi <I64>
func skipBlanks(p []byte) []byte {
	p = p[:len(p):len(p)]
	for len(p) > 0 && p[0] == ' ' {
		p = p[1:]
	}
	return p
}

// The vector loop has no check. The scalar loop keeps its own.
//
// ingot:filecheck amd64/v1 arm64 after=vectorize
// CHECK: CheckBounds
// CHECK: Load <V128>
// CHECK-NOT: CheckBounds
// CHECK: VAdd <V128> [4]
// CHECK-NOT: CheckBounds
func addedInVectors(d, s []int32) {
	for i, v := range s {
		d[i] += v
	}
}

// Only the product that need not wait for the last trip is kept apart.
//
// ingot:filecheck amd64/v3 after=sums
// CHECK: FRounded
// CHECK-NOT: FRounded
func smoothed(s []float64, a, b float64) (y float64) {
	for _, v := range s {
		y = b*v + a*y
	}
	return y
}
