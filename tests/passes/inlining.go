// asmcheck

package passes

func each(n int, yield func(int)) { yield(n) }

// ingot:filecheck after=prepare
// CHECK-LABEL: .capturesVanish" (I64) (I64)
// CHECK: Alloc
// CHECK: Call <Mem> {func "{{.*}}.each"
// CHECK-LABEL: .capturesVanish.func1" (I64) ()
// CHECK: Context
// ingot:filecheck after=optimize
// CHECK-LABEL: .capturesVanish" (I64) (I64)
// CHECK-NOT: {{Call|Store|Load}}
// CHECK: Mul <I64> [[X:v[0-9]+]] [[X]] // in {{.*}}.func1
// CHECK-NOT: {{Call|Store|Load}}
// CHECK-LABEL: .capturesVanish.func1" (I64) ()
func capturesVanish(x int) int {
	product := x
	each(x, func(n int) { product *= n })
	return product
}

var kept *int

// ingot:filecheck after=inline
// CHECK-COUNT-2: Alloc
// ingot:filecheck after=escape
// CHECK: slot s0 local
// CHECK-NOT: Alloc
// CHECK: {func "runtime.mallocgc
// CHECK-NOT: {{Alloc|newobject|mallocgc}}
func oneOfTwoEscapes() int {
	a, b := new(int), new(int)
	kept = a
	return read(b)
}

//go:noinline
func read(p *int) int { return *p }
