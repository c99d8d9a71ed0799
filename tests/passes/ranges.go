// asmcheck

package passes

// ingot:filecheck after=resimplify
// CHECK: CheckBounds
// ingot:filecheck after=ranges
// CHECK-NOT: CheckBounds
func counter(s []int) (n int) {
	for i := 0; i < len(s); i++ {
		n += s[i]
	}
	return n
}

// ingot:filecheck after=ranges
// CHECK-NOT: CheckBounds
func counterInSteps(s []int) (n int) {
	last := len(s) - 1
	for i := 1; i < last; i += 2 {
		n += s[i]
	}
	for i := last; i >= 0; i-- {
		n += s[i]
	}
	return n
}

// Each counter can overshoot: at the end, from an unknown start, and at the start.
//
// ingot:filecheck after=optimize
// CHECK-DAG: CheckBounds
// CHECK-DAG: CheckBounds
// CHECK-DAG: CheckBounds
func overshooting(a, b, c []int, start int) (n int) {
	for i := 0; i <= len(a); i++ {
		n += a[i]
	}
	for i := start; i < len(b); i++ {
		n += b[i]
	}
	for i := len(c); i >= 0; i-- {
		n += c[i]
	}
	return n
}

// ingot:filecheck after=ranges
// CHECK-DAG: [[X:v[0-9]+]] = Arg <I64> [0]
// CHECK-DAG: [[Y:v[0-9]+]] = Arg <I64> [1]
// CHECK: ShlBounded <I64> [[Y]] [[X]]{{$}}
func shiftBelowTheWidth(x, y uint64) uint64 {
	if x < 64 {
		return y << x
	}
	return y
}

// ingot:filecheck after=optimize
// CHECK-NOT: ShlBounded
// CHECK: Shl <I64>
func shiftUpToTheWidth(x, y uint64) uint64 {
	if x <= 64 {
		return y << x
	}
	return y
}

// ingot:filecheck after=optimize
// CHECK-NOT: {{SDiv|SShr}}
// CHECK: UShrBounded
// CHECK-NOT: {{SDiv|SShr}}
func naturalQuotient(x, y int) int {
	if x >= 0 {
		return x / 8
	}
	return y
}

// ingot:filecheck after=ranges
// CHECK: CheckBounds
// CHECK-NOT: CheckBounds
// CHECK: NilCheck [[P:v[0-9]+]]
// CHECK-NOT: {{CheckBounds|NilCheck}}
// CHECK: Store <Mem> [[P]]
func checkedOnce(s []int, p *int) {
	x := s[8] + *p
	*p = x + s[1]
}

// The sum may wrap around, and then it is below any length.
//
// ingot:filecheck after=ranges
// CHECK: CheckBounds
func windowThatOverflows(b []byte, i int) byte {
	if i >= 0 && i+16 <= len(b) {
		return b[i]
	}
	return 0
}

// ingot:filecheck after=ranges
// CHECK: CheckBounds
// CHECK-NOT: CheckBounds
func windowOneShort(b []byte) (sum byte) {
	for i := 0; i <= len(b)-7; i += 7 {
		sum += b[i:][6] + b[i:][7]
	}
	return sum
}

// ingot:filecheck after=ranges
// CHECK: CheckBounds
func cursorThatOvertakes(s []int) {
	w := 0
	for _, v := range s {
		s[w] = v
		w++
		if v < 0 {
			w++
		}
	}
}

// ingot:filecheck after=ranges
// CHECK: CheckBounds
func cursorThatStartsAhead(s []int) {
	w := 1
	for _, v := range s {
		if v != 0 {
			s[w] = v
			w++
		}
	}
}

// ingot:filecheck after=ranges
// CHECK: CheckBounds
func cursorThatStepsBack(s []int) {
	w := 0
	for _, v := range s {
		s[w] = v
		if v < 0 {
			w--
		}
	}
}
