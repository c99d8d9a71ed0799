// asmcheck

package codegen

import "math"

func notANumberOrSmall(x float64, then func()) {
	if math.IsNaN(x) || x < 1 { // amd64:1"UCOMISD",-"JP" arm64:1"FCMPD"
		then()
	}
}

func positiveUpTo(x uint32, then func()) {
	if x > 0 && x <= 256 { // amd64:1"CMPL",-"TESTL" arm64:1"CMPW",-"CBN?ZW"
		then()
	}
}

func atMostOneBit(x uint64) bool {
	return x&(x-1) == 0 // amd64/v3:"BLSRQ",-"TESTQ"
}

func bothZero(x, y uint64) bool {
	return x|y == 0 // amd64:"ORQ",-"TESTQ"
}

func bothHold(a, b, c, d int) bool {
	return a < b && c == d // arm64:"CCMP",1"CSET"
}

func order(x, y string) int {
	if x < y { // amd64:"CALL runtime.cmpstring" arm64:"CALL runtime.cmpstring"
		return -1
	}
	if x > y { // amd64:-"CALL" arm64:-"CALL"
		return 1
	}
	return 0
}

func kindOf(v any) int {
	switch v.(type) { // amd64:`JMP \(` arm64:`JMP \(`
	case int, int8, int16, int32, int64:
		return 1
	}
	return 0
}

func abilityOf(v any) int {
	switch v.(type) { // amd64:1"CALL runtime.interfaceSwitch" arm64:1"CALL runtime.interfaceSwitch"
	case error:
		return 1
	case interface{ String() string }:
		return 2
	}
	return 0
}
