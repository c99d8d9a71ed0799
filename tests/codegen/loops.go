// asmcheck

package codegen

import (
	"fmt"
	"io"
	"math/bits"
	"sync"
)

func unrolledSum(a []int) (sum int) {
	// ingot:nobounds
	for i := 0; i+4 <= len(a); i += 4 {
		sum += a[i] + a[i+1] + a[i+2] + a[i+3]
	}
	return sum
}

func everyOtherByte(s string) (sum byte) {
	// ingot:nobounds
	for i := 0; i < len(s); i += 2 {
		sum += s[i]
	}
	return sum
}

func skipsBlocks(p []byte) (sum byte) {
	for len(p) > 32 {
		sum += p[:8][7]
		p = p[32:] // amd64:-"SAR" arm64:-"ASR",-"AND"
	}
	return sum
}

func addVectors(z, x, y []uint64) (carry uint64) {
	x, y = x[:len(z)], y[:len(z)]
	for i := range z { // amd64:"DECQ" arm64:"CBNZ"
		z[i], carry = bits.Add64(x[i], y[i], carry)
	}
	return carry
}

type gauge struct {
	sync.Mutex
	scale, level int
}

func (g *gauge) read() int {
	g.Lock()
	defer g.Unlock() // amd64:-"CALL runtime.deferproc" arm64:-"CALL runtime.deferproc"
	return g.level
}

func (g *gauge) Close() error {
	g.level = 0
	return nil
}

// ingot:noalloc
func closesThroughAnAssertion(level int) error {
	var held any = &gauge{level: level}
	return held.(io.Closer).Close()
}

func printsAConstantVariable() {
	width := 2000
	fmt.Println(width) // amd64:-"CALL runtime.convT" arm64:-"CALL runtime.convT"
}

// A product is not fused with a sum that the next trip waits for.
func runningSums(a, b []float64, total *float64) (n float64) {
	for i, v := range a {
		n += v * b[i] // amd64/v3:"MULSD","ADDSD",-"VFMADD" arm64:"FMADDD"
	}
	for i, v := range a {
		*total += v * b[i] // amd64/v3:"MULSD","ADDSD",-"VFMADD"
	}
	return n
}

// Here the next trip waits for the product too, or for nothing.
func fusedInLoops(a, b []float64, x float64) (n float64) {
	for _, v := range a {
		n = n*x + v // amd64/v3:"VFMADD",-"MULSD"
	}
	for i, v := range a {
		b[i] += v * x // amd64/v3:"VFMADD",-"MULSD"
	}
	return n
}
