// asmcheck

package codegen

import (
	"encoding/binary"
	"math/bits"
	"sync/atomic"
)

// An emulator shows no missing fence, so these pin the ones that gc's code has.

func fencedLoad(p *int64) int64 {
	return atomic.LoadInt64(p) // ppc64x:"SYNC","BNE","ISYNC" s390x:-"SYNC"
}

func fencedStore(p *int64, x int64) {
	atomic.StoreInt64(p, x) // ppc64x:"SYNC" s390x:"SYNC"
}

func fencedSwap(p *int64, x int64) int64 {
	return atomic.SwapInt64(p, x) // ppc64x:"LWSYNC","LDAR","STDCCC","ISYNC" s390x:"CSG"
}

func fencedAdd(p *int32) int32 {
	return atomic.AddInt32(p, 1) // ppc64x:"LWSYNC","LWAR","STWCCC","ISYNC" s390x:"LAA "
}

func fencedCompareAndSwap(p *int32, old, new int32) bool {
	return atomic.CompareAndSwapInt32(p, old, new) // ppc64x:2"LWSYNC","LWAR","STWCCC" s390x:"CS "
}

func chainThroughCarryBit(x, y *[2]uint64) (low, high uint64) {
	x0, x1, y0, y1 := x[0], x[1], y[0], y[1]
	low, carry := bits.Add64(x0, y0, 0) // ppc64x:"ADDC" s390x:"ADDC"
	high, _ = bits.Add64(x1, y1, carry) // ppc64x:"ADDE",-"ADDC",-"ADDZE" s390x:"ADDE",-"ADDC",-"LOCGR"
	return low, high
}

func rotateAndMask(x uint64) uint64 {
	return x >> 40 & 0xfff // ppc64x:"RLDICL [$]24,",-"AND" s390x:"RISBGZ [$]52, [$]63, [$]24,",-"AND"
}

func littleEndianWord(b *[4]byte) uint32 {
	return binary.LittleEndian.Uint32(b[:]) // ppc64le:"MOVWZ" ppc64:"MOVWBR" s390x:"MOVWBR"
}

func addLongConstant(x int) int {
	return x + 1234567 // ppc64x/power8:"ADDIS [$]19," ppc64x/power10:"ADD [$]1234567,",-"ADDIS" s390x:"ADD [$]1234567,"
}

func compareAndBranch(x int, f func()) {
	if x < 100 { // s390x:"CGIJ",-"CMP"
		f()
	}
}

func namedArgument(x [4]int) int {
	return x[1] // ppc64x:`MOVD \S+[.]x[+]8[(]R1[)]` s390x:`MOVD \S+[.]x[+]8[(]FP[)]`
}
