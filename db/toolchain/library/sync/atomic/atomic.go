// Package atomic stands in for Go's sync/atomic, without Value, where no Go is installed.
//
// A function without a body is one that the compiler turns into instructions, or into a call of the runtime.
package atomic

import "unsafe"

func LoadInt32(addr *int32) int32
func StoreInt32(addr *int32, val int32)
func SwapInt32(addr *int32, new int32) (old int32)
func CompareAndSwapInt32(addr *int32, old, new int32) (swapped bool)
func AddInt32(addr *int32, delta int32) (new int32)
func AndInt32(addr *int32, mask int32) (old int32)
func OrInt32(addr *int32, mask int32) (old int32)

func LoadInt64(addr *int64) int64
func StoreInt64(addr *int64, val int64)
func SwapInt64(addr *int64, new int64) (old int64)
func CompareAndSwapInt64(addr *int64, old, new int64) (swapped bool)
func AddInt64(addr *int64, delta int64) (new int64)
func AndInt64(addr *int64, mask int64) (old int64)
func OrInt64(addr *int64, mask int64) (old int64)

func LoadUint32(addr *uint32) uint32
func StoreUint32(addr *uint32, val uint32)
func SwapUint32(addr *uint32, new uint32) (old uint32)
func CompareAndSwapUint32(addr *uint32, old, new uint32) (swapped bool)
func AddUint32(addr *uint32, delta uint32) (new uint32)
func AndUint32(addr *uint32, mask uint32) (old uint32)
func OrUint32(addr *uint32, mask uint32) (old uint32)

func LoadUint64(addr *uint64) uint64
func StoreUint64(addr *uint64, val uint64)
func SwapUint64(addr *uint64, new uint64) (old uint64)
func CompareAndSwapUint64(addr *uint64, old, new uint64) (swapped bool)
func AddUint64(addr *uint64, delta uint64) (new uint64)
func AndUint64(addr *uint64, mask uint64) (old uint64)
func OrUint64(addr *uint64, mask uint64) (old uint64)

func LoadUintptr(addr *uintptr) uintptr
func StoreUintptr(addr *uintptr, val uintptr)
func SwapUintptr(addr *uintptr, new uintptr) (old uintptr)
func CompareAndSwapUintptr(addr *uintptr, old, new uintptr) (swapped bool)
func AddUintptr(addr *uintptr, delta uintptr) (new uintptr)
func AndUintptr(addr *uintptr, mask uintptr) (old uintptr)
func OrUintptr(addr *uintptr, mask uintptr) (old uintptr)

func LoadPointer(addr *unsafe.Pointer) unsafe.Pointer
func StorePointer(addr *unsafe.Pointer, val unsafe.Pointer)
func SwapPointer(addr *unsafe.Pointer, new unsafe.Pointer) (old unsafe.Pointer)
func CompareAndSwapPointer(addr *unsafe.Pointer, old, new unsafe.Pointer) (swapped bool)

type Int32 struct{ word int32 }

func (a *Int32) Load() int32                        { return LoadInt32(&a.word) }
func (a *Int32) Store(val int32)                    { StoreInt32(&a.word, val) }
func (a *Int32) Swap(new int32) int32               { return SwapInt32(&a.word, new) }
func (a *Int32) Add(delta int32) int32              { return AddInt32(&a.word, delta) }
func (a *Int32) And(mask int32) int32               { return AndInt32(&a.word, mask) }
func (a *Int32) Or(mask int32) int32                { return OrInt32(&a.word, mask) }
func (a *Int32) CompareAndSwap(old, new int32) bool { return CompareAndSwapInt32(&a.word, old, new) }

type Int64 struct{ word int64 }

func (a *Int64) Load() int64                        { return LoadInt64(&a.word) }
func (a *Int64) Store(val int64)                    { StoreInt64(&a.word, val) }
func (a *Int64) Swap(new int64) int64               { return SwapInt64(&a.word, new) }
func (a *Int64) Add(delta int64) int64              { return AddInt64(&a.word, delta) }
func (a *Int64) And(mask int64) int64               { return AndInt64(&a.word, mask) }
func (a *Int64) Or(mask int64) int64                { return OrInt64(&a.word, mask) }
func (a *Int64) CompareAndSwap(old, new int64) bool { return CompareAndSwapInt64(&a.word, old, new) }

type Uint32 struct{ word uint32 }

func (a *Uint32) Load() uint32                        { return LoadUint32(&a.word) }
func (a *Uint32) Store(val uint32)                    { StoreUint32(&a.word, val) }
func (a *Uint32) Swap(new uint32) uint32              { return SwapUint32(&a.word, new) }
func (a *Uint32) Add(delta uint32) uint32             { return AddUint32(&a.word, delta) }
func (a *Uint32) And(mask uint32) uint32              { return AndUint32(&a.word, mask) }
func (a *Uint32) Or(mask uint32) uint32               { return OrUint32(&a.word, mask) }
func (a *Uint32) CompareAndSwap(old, new uint32) bool { return CompareAndSwapUint32(&a.word, old, new) }

type Uint64 struct{ word uint64 }

func (a *Uint64) Load() uint64                        { return LoadUint64(&a.word) }
func (a *Uint64) Store(val uint64)                    { StoreUint64(&a.word, val) }
func (a *Uint64) Swap(new uint64) uint64              { return SwapUint64(&a.word, new) }
func (a *Uint64) Add(delta uint64) uint64             { return AddUint64(&a.word, delta) }
func (a *Uint64) And(mask uint64) uint64              { return AndUint64(&a.word, mask) }
func (a *Uint64) Or(mask uint64) uint64               { return OrUint64(&a.word, mask) }
func (a *Uint64) CompareAndSwap(old, new uint64) bool { return CompareAndSwapUint64(&a.word, old, new) }

type Uintptr struct{ word uintptr }

func (a *Uintptr) Load() uintptr             { return LoadUintptr(&a.word) }
func (a *Uintptr) Store(val uintptr)         { StoreUintptr(&a.word, val) }
func (a *Uintptr) Swap(new uintptr) uintptr  { return SwapUintptr(&a.word, new) }
func (a *Uintptr) Add(delta uintptr) uintptr { return AddUintptr(&a.word, delta) }
func (a *Uintptr) And(mask uintptr) uintptr  { return AndUintptr(&a.word, mask) }
func (a *Uintptr) Or(mask uintptr) uintptr   { return OrUintptr(&a.word, mask) }
func (a *Uintptr) CompareAndSwap(old, new uintptr) bool {
	return CompareAndSwapUintptr(&a.word, old, new)
}

type Bool struct{ word uint32 }

func (a *Bool) Load() bool         { return LoadUint32(&a.word) != 0 }
func (a *Bool) Store(val bool)     { StoreUint32(&a.word, bit(val)) }
func (a *Bool) Swap(new bool) bool { return SwapUint32(&a.word, bit(new)) != 0 }
func (a *Bool) CompareAndSwap(old, new bool) bool {
	return CompareAndSwapUint32(&a.word, bit(old), bit(new))
}

func bit(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}

type Pointer[T any] struct {
	_    [0]*T // Keeps pointers to different types from being convertible.
	word unsafe.Pointer
}

func (a *Pointer[T]) Load() *T       { return (*T)(LoadPointer(&a.word)) }
func (a *Pointer[T]) Store(val *T)   { StorePointer(&a.word, unsafe.Pointer(val)) }
func (a *Pointer[T]) Swap(new *T) *T { return (*T)(SwapPointer(&a.word, unsafe.Pointer(new))) }
func (a *Pointer[T]) CompareAndSwap(old, new *T) bool {
	return CompareAndSwapPointer(&a.word, unsafe.Pointer(old), unsafe.Pointer(new))
}
