// asmcheck

package passes

// ingot:filecheck amd64 arm64 after=optimize
// CHECK-DAG: [[LESS:v[0-9]+]] = SLt <Bool> [[X:v[0-9]+]] [[Y:v[0-9]+]]
// CHECK-DAG: [[MINUS:v[0-9]+]] = Neg <I64> [[Y]]
// CHECK: Select <I64> [[LESS]] [[MINUS]] [[X]]
// CHECK-NOT: If
func shortArm(x, y int) int {
	if x < y {
		x = -y
	}
	return x
}

// A load may fault, so it stays behind its branch.
//
// ingot:filecheck after=optimize
// CHECK: If
// CHECK: Load <I64>
// CHECK-NOT: Select
func loadingArm(x, y int, p *int) int {
	if x < y {
		x = *p
	}
	return x
}

// ingot:filecheck amd64 arm64 after=optimize
// CHECK-NOT: If
// CHECK: [[SHIFTED:v[0-9]+]] = Add <I64>
// CHECK: [[WITHIN:v[0-9]+]] = ULt <Bool> [[SHIFTED]]
// CHECK-NEXT: If [[WITHIN]]
// CHECK-NOT: If
func twoTestsOfARange(x int, p *int) {
	if 8 <= x && x < 64 {
		*p = x
	}
}

// ingot:filecheck after=optimize
// CHECK: If
// CHECK-NOT: If
func flagIsNotTestedAgain(x, y int, p *int) int {
	found := false
	if x < y {
		x, found = *p, true
	}
	if found {
		return x * x
	}
	return x
}

// ingot:filecheck after=lower
// CHECK: Jump
// ingot:filecheck after=clean
// CHECK-NOT: Jump
// CHECK: Return
func constantCondition(x int) int {
	const debugging = false
	if debugging {
		return x * x
	}
	return x
}

// ingot:filecheck after=simplify
// CHECK: If
// CHECK: Store
// ingot:filecheck after=branches
// CHECK-NOT: {{If|Store}}
// CHECK: Return
func decidedByARule(x int, p *int) {
	if x-x != 0 {
		*p = 1
	}
}

// ingot:filecheck after=ranges
// CHECK-COUNT-2: If
// CHECK: Store
// ingot:filecheck after=rebranch
// CHECK-NOT: {{If|Store}}
// CHECK: Return
func decidedByARange(x int, p *int) {
	if x > 10 {
		if x < 5 {
			*p = 1
		}
	}
}

// ingot:filecheck amd64 arm64 after=expand
// CHECK: If
// CHECK: Phi <I64>
// ingot:filecheck amd64 arm64 after=choices
// CHECK-NOT: If
// CHECK: Select <I64>
// CHECK-NOT: Phi <I64>
func larger(x, y int) int {
	if x < y {
		x = y
	}
	return x + 1
}
