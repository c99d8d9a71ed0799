// A program for debuggers to walk through. It does the same on every run.
package main

import (
	"errors"
	"iter"
	"os"
)

type Color int

const (
	Red Color = iota
	Green
	Blue
)

const answer = 42

type Point struct {
	X, Y int
	Name string
}

type Labeled struct {
	Point
	next *Labeled
	tint Color
}

type Wide struct {
	Cells [20]int64
	Note  string
}

type Shape interface{ Area() float64 }

type Square struct{ Side float64 }

func (s Square) Area() float64 {
	return s.Side * s.Side
}

func (p *Point) Move(by int) int {
	p.X += by
	return p.X
}

var (
	origin  = Point{0, 0, "origin"}
	palette = map[string]Color{"leaf": Green}
	sink    any
	total   int
)

//go:noinline
func use(n int) {
	total += n
}

func double(n int) int {
	return 2 * n
}

//go:noinline
func numbers(small int8, word uint32, ratio float32, z complex128, ok bool) (int, float64) {
	sum := int(small) + int(word)
	scaled := float64(ratio) * real(z)
	if ok {
		sum++
	}
	use(sum)
	return sum, scaled
}

//go:noinline
func scopes(x int) int {
	y := x + 1
	if x := x * 2; x > 0 {
		y := x + y
		use(y)
	} else {
		use(x)
	}
	{
		var x string
		x = "inner"
		use(len(x))
	}
	for i := 0; i < 3; i++ {
		if i == 1 {
			continue
		}
		y += double(i)
		use(y)
	}
	for {
		y--
		if y < 7 {
			break
		}
	}
	switch rest := y % 3; rest {
	case 0:
		use(rest)
		fallthrough
	case 1:
		use(y)
	default:
		use(x)
	}
	return y
}

//go:noinline
func containers(text string) int {
	counts := map[string]int{"one": 1}
	wide := map[int]Wide{7: {Note: "seven"}}
	list := []Point{{1, 2, "a"}, {3, 4, "b"}}
	grid := [2][2]uint8{{1, 2}, {3, 4}}
	queue := make(chan string, 2)
	queue <- text
	chain := &Labeled{Point: list[1], tint: Blue}
	var nothing struct{}
	for index, point := range list {
		counts["one"] += index + point.X
		use(point.Y)
	}
	for _, letter := range text {
		use(int(letter))
	}
	select {
	case got := <-queue:
		use(len(got))
	default:
		use(0)
	}
	sink = nothing
	return counts["one"] + len(wide) + int(grid[1][total&1]) + chain.Move(2)
}

//go:noinline
func large(w Wide, _ int) Wide {
	w.Cells[total&1] = 9
	use(len(w.Note))
	return w
}

//go:noinline
func kinds(value any, shape Shape) int {
	area := shape.Area()
	switch v := value.(type) {
	case Point:
		use(v.X)
	case error:
		use(len(v.Error()))
	default:
		sink = v
	}
	return int(area)
}

//go:noinline
func closures(start int) func() int {
	step, label := start+1, "counter"
	count := start
	escaped := Point{start, 2, label}
	sink = &escaped
	next := func() int {
		count += step
		return count + len(label)
	}
	use(next())
	return next
}

func Last[T any](items []T) T {
	last := items[len(items)-1]
	use(len(items))
	return last
}

func upTo(limit int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for n := range limit {
			if !yield(n) {
				return
			}
		}
	}
}

//go:noinline
func ranges(limit int) int {
	sum, unused := 0, limit*3
	for a := range upTo(limit) {
		for b := range upTo(2) {
			sum += a * b
		}
		if a == 1 {
			break
		}
	}
	return sum + unused
}

//go:noinline
func deferring(divisor int) (quotient int, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("no quotient")
		}
	}()
	defer use(divisor)
	quotient = 12 / divisor
	return quotient + 1, nil
}

func worker(id int, jobs <-chan int, done chan<- bool) {
	for job := range jobs {
		use(job + id)
	}
	done <- true
}

//go:noinline
func deep(levels int, mark *int) int {
	if levels == 0 {
		return *mark
	}
	var room [64]int
	room[levels&63] = levels
	return deep(levels-1, mark) + room[total&63]&0
}

func main() {
	seed := len(os.Args)
	sum, scaled := numbers(int8(-seed), uint32(seed+8), 1.5, complex(2, 1), seed > 0)
	use(sum + int(scaled))
	use(scopes(seed + 2))
	use(containers("hé"))
	use(len(large(Wide{Note: "big"}, 5).Note))
	use(kinds(origin, Square{3}))
	use(kinds(errors.New("boom"), &Square{2}))
	counter := closures(seed)
	use(counter())
	use(len(Last([]string{"pear", "fig"})))
	use(Last([]*Point{&origin}).X)
	use(int(Last([]*Square{{4}}).Side))
	use(ranges(seed + 2))
	quotient, err := deferring(seed + 2)
	use(quotient)
	_, err = deferring(seed - 1)
	jobs, done := make(chan int), make(chan bool)
	go worker(7, jobs, done)
	jobs <- answer
	close(jobs)
	<-done
	use(deep(200, &seed))
	println(total, err.Error(), palette["leaf"])
}
