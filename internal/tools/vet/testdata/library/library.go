// Package library knows nothing of Reprise.
package library

import (
	"math/rand"
	"time"
)

func Stamp() int64 { return stamp(3) }

func stamp(depth int) int64 {
	if depth > 0 {
		return stamp(depth - 1)
	}
	return time.Now().Unix()
}

func Pick[T any](from []T) T { return from[rand.Intn(len(from))] }

func Accepted() time.Time {
	return time.Now() //reprise:ignore only profilers read it
}

func Double(n int) int { return 2 * n }

type Counter struct{ N int }

func (c *Counter) Add() { c.N++ }

type Cache struct{}

func (*Cache) Rebuild() { go Double(1) }
