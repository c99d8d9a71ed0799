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
