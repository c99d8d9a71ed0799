// Package list has generic methods for another package to instantiate and inline.
package list

import "iter"

type List[T any] struct{ items []T }

func Of[T any](items ...T) List[T] { return List[T]{items} }

func (l List[T]) Map[U any](f func(T) U) (result List[U]) {
	for _, item := range l.items {
		result.items = append(result.items, f(item))
	}
	return result
}

func (l *List[T]) Add[U any](value U, convert func(U) T) { l.items = append(l.items, convert(value)) }

func (l List[T]) With[U any](other U) iter.Seq2[T, U] {
	return func(yield func(T, U) bool) {
		for _, item := range l.items {
			if !yield(item, other) {
				return
			}
		}
	}
}

func (l List[T]) Len() int { return len(l.items) }
