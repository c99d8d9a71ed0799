// asmcheck

package passes

// ingot:filecheck after=escape
// CHECK-COUNT-2: Add
// ingot:filecheck after=simplify
// CHECK: [[SUM:v[0-9]+]] = Const <I64> [7]
// CHECK-NEXT: Add <I64> {{v[0-9]+}} [[SUM]]
// CHECK-NOT: Add
func constantsGather(x int) int { return x + 3 + 4 }

// ingot:filecheck after=promote
// CHECK-COUNT-2: Mul
// ingot:filecheck after=cse
// CHECK: [[PRODUCT:v[0-9]+]] = Mul
// CHECK-NOT: Mul
// CHECK: Xor <I64> [[PRODUCT]]
func productTwice(x, y int) int { return x*y ^ (x*y + 1) }

// ingot:filecheck after=choices
// CHECK: URem
// ingot:filecheck after=remainders
// CHECK: [[QUOTIENT:v[0-9]+]] = UDiv
// CHECK-NEXT: [[WHOLE:v[0-9]+]] = Mul <I64> [[QUOTIENT]]
// CHECK-NEXT: Sub <I64> {{v[0-9]+}} [[WHOLE]]
func remainder(x uint64) uint64 { return x % 10 }

// ingot:filecheck after=remainders
// CHECK: UDiv
// ingot:filecheck after=divisibility
// CHECK-NOT: UDiv
// CHECK: Rotl
// CHECK: ULe
func isMultiple(x uint64) bool { return x%10 == 0 }

// A quotient that is needed anyway gives the cheaper test.
//
// ingot:filecheck after=divisibility
// CHECK: UDiv
// CHECK-NOT: Rotl
func quotientAndTest(x uint64) (uint64, bool) { return x / 10, x%10 == 0 }

// ingot:filecheck after=divisibility
// CHECK: UDiv
// ingot:filecheck after=strength
// CHECK: [[HIGH:v[0-9]+]] = UMulHigh
// CHECK: UShrBounded <I64> [[HIGH]]
// CHECK-NOT: UDiv
func quotient(x uint64) uint64 { return x / 10 }

// The two are equal only once the product has become a shift.
//
// ingot:filecheck after=combine
// CHECK-COUNT-2: ShlBounded
// ingot:filecheck after=late-cse
// CHECK: [[SHIFTED:v[0-9]+]] = ShlBounded
// CHECK-NEXT: Return [[SHIFTED]] [[SHIFTED]]
func shiftTwice(x int) (int, int) { return x * 8, x << 3 }
