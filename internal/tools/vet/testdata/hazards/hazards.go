// Package hazards has each kind of hazard, beside its harmless neighbours.
package hazards

import (
	"context"
	crypto "crypto/rand"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/lifecycle"
)

var now = time.Now // want `now, reached from clock, reads the wall clock with time.Now: use ctx.Now`

var started = time.Now() // want `started, reached from clock, reads the wall clock`

func clock(ctx *lifecycle.Context) {
	_ = time.Now()                                          // want `clock reads the wall clock with time.Now`
	_ = time.Since(started)                                 // want `time.Since`
	time.Sleep(time.Second)                                 // want `time.Sleep`
	_, _ = context.WithTimeout(context.Background(), 1_000) // want `context.WithTimeout`
	_ = now()
	_ = ctx.Date().Add(time.Hour).After(time.Unix(0, 0))
}

var dice = rand.New(rand.NewPCG(1, 2))

func random(ctx *lifecycle.Context) {
	_ = rand.IntN(6)        // want `draws global randomness with rand.IntN: use ctx.Rand`
	_ = rand.N(time.Second) // want `rand.N`
	_ = crypto.Text()       // want `rand.Text`
	_ = dice.IntN(6)        // want `draws from the global generator dice`
	_ = roll(dice)          // want `draws from the global generator dice`
	_ = roll(ctx.Rand())
	_ = rand.New(rand.NewPCG(1, 2)).IntN(6)
}

func roll(r *rand.Rand) int { return r.IntN(6) }

func goroutines(*lifecycle.Context) {
	go fmt.Println() // want `starts a goroutine: use a task`
	var group sync.WaitGroup
	group.Go(func() {}) // want `starts a goroutine with sync.WaitGroup.Go`
}

type tally struct {
	n     int
	names []string
}

func (t *tally) add()       { t.bump(1) }
func (t *tally) bump(n int) { t.n += n }
func (t *tally) get() int   { return t.n }
func (t tally) plus() tally { t.n++; return t }

var (
	score   int
	totals  tally
	tallies []*tally
	seen    = map[string]bool{}
	hits    atomic.Int64
	text    strings.Builder
	lock    sync.Mutex
	once    sync.Once
)

func globals(*lifecycle.Context) {
	score++               // want `globals writes to the global score: keep it in a component`
	totals.n = 1          // want `the global totals`
	seen["a"] = true      // want `the global seen`
	delete(seen, "a")     // want `the global seen`
	totals.add()          // want `the global totals`
	hits.Add(1)           // want `the global hits`
	fmt.Fprint(&text, "") // want `the global text`
	os.Args = nil         // want `the global os.Args`

	slices.Sort(totals.names) // want `the global totals`
	pointer := &totals
	pointer.n++ // want `the global totals`
	for _, t := range tallies {
		t.add() // want `the global tallies`
	}
}

func readsGlobals(*lifecycle.Context) {
	once.Do(func() { score = 1 })
	lock.Lock()
	defer lock.Unlock()
	duplicate := totals
	duplicate.n = totals.get() + totals.plus().n + int(hits.Load())
	duplicate.add()
	score := score
	score++
	table := seen
	table = map[string]bool{}
	table["a"] = true
	fmt.Fprintln(os.Stderr, duplicate, score)
}
