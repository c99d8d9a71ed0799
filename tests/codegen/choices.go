// asmcheck

package codegen

import "math/bits"

func borrowAsMask(a, m uint64) uint64 {
	d, borrow := bits.Sub64(a, m, 0) // amd64:"SBBQ",-"NEGQ"
	return d + borrow*m              // amd64:"ANDQ",-"IMUL" arm64:"AND",-"MUL",-"MADD"
}

func carryAsCondition(a, b uint64) uint64 {
	sum, carry := bits.Add64(a, b, 0) // amd64:-"SBB",-"SET" arm64:-"ADC",-"CSET"
	if carry == 1 {                   // amd64:-"TEST",-"CMP" arm64:-"CMP",-"CB"
		panic("overflow")
	}
	return sum
}

func eitherCondition(a, b uint32, v int) int {
	if a == 5 || b > a { // arm64:"CCMPW"
		v = 7
	}
	return v
}

func countWords(s []byte) (words, longest, length int) {
	for _, c := range s {
		length++
		if c < '!' { // amd64:-"J" arm64:-"B"
			words, longest, length = words+2, longest|length, 0
		}
	}
	return
}

// A choice here would make each load wait for the one before.
func skipQuoted(s []byte) int {
	i := 0
	for ; i < len(s) && s[i] != '"'; i++ {
		if s[i] == '\\' { // amd64:"J",-"SET"
			i++
		}
	}
	return i
}

//go:noinline
func effect() {}

func branchOnBoth(a, b, c int) {
	if a < b && c != 9 { // arm64:"CCMP LT",1"B(EQ|NE)",-"B(GE|LT)"
		effect()
	}
}

func branchOnAny(a, b, c uint32) {
	if a == b || b > c || c == 31 { // arm64:2"CCMPW",1"B(EQ|NE)"
		effect()
	}
}

// The constant would take an instruction of its own, and the load may not run early.
func branchTwice(a, b int, p *int) {
	if a < b && b != 99 { // arm64:-"CCMP"
		effect()
	}
	if a > b && *p != 9 { // arm64:-"CCMP"
		effect()
	}
}
