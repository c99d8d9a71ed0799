// asmcheck

package codegen

type pair struct{ a, b int }

func (p *pair) swap() { p.a, p.b = p.b, p.a }

// After inlining, the address of p no longer leaves the function, so p lives in registers.
func inlinedMethod(x, y int) int {
	p := pair{x, y} // amd64:-"CALL",-".*[(]SP[)]" arm64:-"CALL",-".*[(]RSP[)]"
	p.swap()        // amd64:-"CALL" arm64:-"CALL"
	return p.a - p.b
}

//go:noinline
func opaque(p *pair) int { return p.a }

func staysOnTheStack() int {
	return opaque(&pair{1, 2}) // amd64:"CALL .*opaque",-"CALL runtime" arm64:"CALL .*opaque",-"CALL runtime"
}

func goesToTheHeap() *pair {
	return &pair{1, 2} // amd64:"CALL runtime" arm64:"CALL runtime"
}

// Every instance is checked, and each has code of its own.
//
//go:noinline
func difference[T int32 | int64](x, y T) T {
	return x - y // amd64:"SUB[LQ]",-"CALL" arm64:"SUB",-"CALL"
}

func instances(x int32, y int64) int64 {
	return int64(difference(x, 1)) + difference(y, 2)
}

func constantIndex(a *[4]int) int {
	return a[3] // amd64:"MOVQ 24",-"CMP" arm64:"MOVD 24",-"CMP"
}

func variableIndex(s []int, i int) int {
	return s[i] // amd64:"CMPQ","CALL runtime.panicBounds" arm64:"CMP","CALL runtime.panicBounds"
}
