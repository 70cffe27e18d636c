package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

var (
	// Dig marks a rock for digging.
	Dig = bus.NewCommand[Point]("colony", "dig")
	// Dug says that a rock has become floor.
	Dug = bus.NewEvent[Point]("colony", "dug")
	// Look asks for the colonists, with their jobs and items.
	Look = bus.NewQuery[bus.None, []Portrait]("colony", "look")
)

const (
	hardness = 30 // strokes for a rock, with bare hands
	crewSize = 2
	maxJobs  = 100
	roaming  = 14 // how far from the camp idle colonists look for work
)

// Colony holds the colonists and their jobs. They point at each other, which
// works within one component. The land is another, so it is reached by a Ref.
type Colony struct {
	Colonists []*Colonist
	Jobs      []*Job
}

// Job is a rock to dig. The colony and each member of its crew point to the same Job, after a load too.
type Job struct {
	At   Point
	Left int // strokes
	Crew []*Colonist
}

// Colonist walks to a job and works at it.
type Colonist struct {
	Name   string
	At     Point
	Hunger float64
	Items  []Item
	Job    *Job
}

// Portrait is a colonist as [Look] gives it. A payload is JSON, which has no shared pointers.
type Portrait struct {
	Name  string `json:"name"`
	At    Point  `json:"at"`
	Items []Item `json:"items"`
	Job   *Point `json:"job,omitempty"`
}

var colonyType = lifecycle.Define[Colony]("colony", lifecycle.After("land"),
	lifecycle.Handle(Dig, (*Colony).mark), lifecycle.Answer(Look, (*Colony).look), lifecycle.Raises(Dug))

// Start settles a new game.
func (c *Colony) Start(ctx *lifecycle.Context) error {
	if land, _ := theLand.Peek(ctx); ctx.Fresh() {
		for _, name := range []string{"Ada", "Bo", "Cy", "Di", "Ed", "Flo"} {
			c.Colonists = append(c.Colonists, &Colonist{Name: name, At: land.camp(), Items: []Item{&Pick{Strokes: 200}, Bread{Filling: 0.5}}})
		}
	}
	return nil
}

// mark only peeks at the land, so the command does not copy the map.
func (c *Colony) mark(ctx *lifecycle.Context, at Point) error {
	switch land, _ := theLand.Peek(ctx); {
	case land.at(at).Ground != Rock:
		return fmt.Errorf("there is no rock at %d,%d", at.X, at.Y)
	case slices.ContainsFunc(c.Jobs, func(j *Job) bool { return j.At == at }):
		return fmt.Errorf("the rock at %d,%d is marked already", at.X, at.Y)
	case len(c.Jobs) >= maxJobs:
		return fmt.Errorf("%d rocks are marked: wait until some are dug", maxJobs)
	}
	c.Jobs = append(c.Jobs, &Job{At: at, Left: hardness})
	return nil
}

func (c *Colony) look(*lifecycle.Context, bus.None) (all []Portrait, _ error) {
	for _, colonist := range c.Colonists {
		p := Portrait{Name: colonist.Name, At: colonist.At, Items: colonist.Items}
		if colonist.Job != nil {
			p.Job = &colonist.Job.At
		}
		all = append(all, p)
	}
	return all, nil
}

// Tick lets each colonist look for a job, take a step or make a stroke.
func (c *Colony) Tick(ctx *lifecycle.Context, _ time.Duration) error {
	land, _ := theLand.Get(ctx)
	for _, colonist := range c.Colonists {
		if colonist.Job == nil {
			c.findJob(ctx, land, colonist)
		} else if next := land.routeTo(colonist.Job.At)[colonist.At]; next != colonist.Job.At {
			colonist.At = next
		} else {
			c.work(ctx, land, colonist)
		}
	}
	return nil
}

// findJob joins the first crew that has room and can be reached. Failing that, it may mark a rock.
func (c *Colony) findJob(ctx *lifecycle.Context, land *Land, colonist *Colonist) {
	reaches := func(goal Point) bool {
		_, ok := land.routeTo(goal)[colonist.At]
		return ok
	}
	for _, job := range c.Jobs {
		if len(job.Crew) < crewSize && reaches(job.At) {
			colonist.Job, job.Crew = job, append(job.Crew, colonist)
			return
		}
	}
	stray := func() int { return ctx.Rand().IntN(2*roaming+1) - roaming }
	if at := (Point{land.camp().X + stray(), land.camp().Y + stray()}); land.at(at).Ground == Rock && reaches(at) {
		_ = c.mark(ctx, at) // somebody may have marked it already
	}
}

func (c *Colony) work(ctx *lifecycle.Context, land *Land, colonist *Colonist) {
	job := colonist.Job
	colonist.Hunger += 0.01
	colonist.Items = slices.DeleteFunc(colonist.Items, func(item Item) bool { return item.use(colonist) })
	if job.Left--; job.Left > 0 {
		return
	}
	if gems := land.dig(job.At); gems > 0 {
		colonist.Items = append(colonist.Items, Gems{gems})
	}
	for _, member := range job.Crew {
		member.Job = nil
	}
	c.Jobs = slices.DeleteFunc(c.Jobs, func(j *Job) bool { return j == job })
	Dug.Raise(ctx, job.At)
}
