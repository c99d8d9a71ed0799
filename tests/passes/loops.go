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
