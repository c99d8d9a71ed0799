// asmcheck

package codegen

import "reflect"

func squares(n int) []int {
	var all []int
	for i := range n {
		all = append(all, i*i)
	}
	return all // amd64:"CALL runtime.moveSlice" arm64:"CALL runtime.moveSlice"
}

func fewAppends(a, b int) int {
	var all []int
	all = append(all, a, b) // amd64:-"CALL" arm64:-"CALL"
	return all[1]
}

func clone(from []*int) []*int {
	to := make([]*int, len(from)) // amd64:"CALL runtime.makeslicecopy" arm64:"CALL runtime.makeslicecopy"
	copy(to, from)
	return to
}

func extendEntry(m map[int][]int, k int, more []int) {
	m[k+1] = append(m[k+1], more...) // amd64:-".*mapaccess" arm64:-".*mapaccess"
}

func emptyMap(m map[string]int) {
	for k := range m { // amd64:"CALL runtime.mapclear" arm64:"CALL runtime.mapclear"
		delete(m, k)
	}
}

func lookUp(m map[string]int, b []byte) int {
	key := string(b) // amd64:-"CALL" arm64:-"CALL"
	return m[key]    // amd64:"CALL runtime.mapaccess1_faststr" arm64:"CALL runtime.mapaccess1_faststr"
}

func joinBytes(a, b string) []byte {
	return []byte(a + b) // amd64:"CALL runtime.concatbyte2",-".*slicebyte" arm64:"CALL runtime.concatbyte2"
}

func sizeOf() uintptr {
	return reflect.TypeFor[[3]int]().Size() // amd64:"MOVL [$]24," arm64:"MOVD [$]24,"
}
