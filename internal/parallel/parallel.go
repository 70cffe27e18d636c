// Package parallel spreads a long, pure computation over the processors.
package parallel

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"
)

// Shares calls compute for consecutive ranges that cover 0 to n, each of about
// the given size, and returns the error of the earliest. The ranges do not
// depend on the processors, and each processor takes the next when it is free,
// so the caller is not held up by one that is busy elsewhere.
func Shares(n, size int, compute func(from, to int) error) error {
	shares := n / size
	if shares < 2 {
		return compute(0, n)
	}
	errs := make([]error, shares)
	edge := func(i int) int { return int(int64(n) * int64(i) / int64(shares)) }
	var next atomic.Int64
	var left sync.WaitGroup
	left.Add(shares)
	work := func() {
		for i := int(next.Add(1)) - 1; i < shares; i = int(next.Add(1)) - 1 {
			errs[i] = compute(edge(i), edge(i+1))
			left.Done()
			runtime.Gosched() // or a game's frame would wait for a processor
		}
	}
	// One more than needed: the scheduler keeps the last for this processor, and
	// lets an idle one have it only after a delay.
	for range min(runtime.GOMAXPROCS(0), shares) {
		go work()
	}
	work()
	left.Wait()
	return cmp.Or(errs...)
}
