// Package math stands in for the part of Go's math that hot code uses, where no Go is installed.
//
// A function without a body is one that the compiler turns into instructions, or into a call.
package math

const (
	E      = 2.718281828459045235360287471352662497757247093699959574966967627724
	Pi     = 3.141592653589793238462643383279502884197169399375105820974944592308
	Sqrt2  = 1.414213562373095048801688724209698078569671875376948073176679737991
	Ln2    = 0.693147180559945309417232121458176568075500134360255254120680009493
	Ln10   = 2.302585092994045684017991454684364207601101488628772976033327900968
	Log2E  = 1 / Ln2
	Log10E = 1 / Ln10
)

const (
	MaxFloat32             = 0x1.fffffep127
	MaxFloat64             = 0x1.fffffffffffffp1023
	SmallestNonzeroFloat32 = 0x1p-149
	SmallestNonzeroFloat64 = 0x1p-1074
)

const (
	MinInt8, MaxInt8, MaxUint8    = -0x80, 0x7f, 0xff
	MinInt16, MaxInt16, MaxUint16 = -0x8000, 0x7fff, 0xffff
	MinInt32, MaxInt32, MaxUint32 = -0x80000000, 0x7fffffff, 0xffffffff
	MinInt64, MaxInt64, MaxUint64 = -0x8000000000000000, 0x7fffffffffffffff, 0xffffffffffffffff
	MinInt, MaxInt, MaxUint       = MinInt64, MaxInt64, MaxUint64
)

func Float32bits(f float32) uint32
func Float64bits(f float64) uint64
func Float32frombits(b uint32) float32
func Float64frombits(b uint64) float64

func Abs(x float64) float64
func Sqrt(x float64) float64
func Floor(x float64) float64
func Ceil(x float64) float64
func Trunc(x float64) float64
func Round(x float64) float64
func RoundToEven(x float64) float64
func Copysign(f, sign float64) float64
func FMA(x, y, z float64) float64

const (
	signBit  = 1 << 63
	infinity = 0x7ff << 52
	quietBit = 1 << 51
)

// Inf is positive unless sign is negative.
func Inf(sign int) float64 {
	pattern := uint64(signBit | infinity)
	if sign >= 0 {
		pattern = infinity
	}
	return Float64frombits(pattern)
}

// IsInf accepts either infinity if sign is 0.
func IsInf(f float64, sign int) bool {
	return sign >= 0 && f > MaxFloat64 || sign <= 0 && f < -MaxFloat64
}

func NaN() float64           { return Float64frombits(infinity | quietBit | 1) }
func IsNaN(f float64) bool   { return f != f }
func Signbit(x float64) bool { return int64(Float64bits(x)) < 0 }
