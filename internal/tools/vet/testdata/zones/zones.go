// Package zones has each use of the local time zone, beside its harmless neighbours.
package zones

import (
	"fmt"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/tools/vet/testdata/zones/dates"
	"github.com/reprise/reprise/lifecycle"
)

type diary struct {
	Opened time.Time
	Hour   int
}

var (
	epoch  = time.Unix(0, 0)
	launch = time.Unix(1e9, 0) // want `launch, reached from diary.reads, depends on the local time zone through time.Unix`
)

func (d *diary) reads(ctx *lifecycle.Context, n int64, text string) {
	d.Hour = ctx.Date().Local().Hour()                           // want `diary.reads depends on the local time zone through time.Time.Local: call UTC`
	d.Hour = ctx.Date().In(time.Local).Hour()                    // want `through time.Local`
	d.Opened = ctx.Date().Local()                                // want `time.Time.Local`
	d.Opened = time.Date(2000, 1, 1, 0, 0, 0, 0, time.Local)     // want `time.Local`
	_, d.Hour = time.Unix(n, 0).Zone()                           // want `time.Unix`
	d.Hour = time.UnixMilli(n).Add(time.Hour).Day()              // want `time.UnixMilli`
	_ = time.UnixMicro(n).AddDate(0, 0, 1).Unix()                // want `time.UnixMicro`
	_ = fmt.Sprint(time.Unix(n, 0))                              // want `time.Unix`
	_ = time.Unix(n, 0) == ctx.Date()                            // want `time.Unix`
	_, _ = time.LoadLocation("Local")                            // want `time.LoadLocation`
	_, _ = time.Parse(time.RFC1123, text)                        // want `time.Parse`
	_, _ = time.ParseInLocation(time.DateOnly, text, time.Local) // want `time.Local`
	convert := time.Unix                                         // want `time.Unix`
	_ = convert
	d.Hour = launch.Hour()

	then := time.Unix(n, 0) // want `time.Unix`
	later := then.Add(time.Hour)
	d.Hour = later.Hour()
	parsed, _ := time.Parse(time.RFC3339, text) // want `time.Parse`
	_ = parsed.AddDate(0, 1, 0)

	d.Hour = expiry(n).Hour()                 // want `through expiry`
	d.Hour = dates.FromSeconds(n).Hour()      // want `through dates.FromSeconds`
	d.Hour = tomorrow(time.Unix(n, 0)).Hour() // want `time.Unix`
	_ = dates.IsNight(time.Unix(n, 0))        // want `time.Unix`
	maybe := time.Unix(n, 0)                  // want `time.Unix`
	if n > 0 {
		maybe = maybe.UTC()
	}
	d.Hour = maybe.Hour()
}

func (d *diary) takesInstants(ctx *lifecycle.Context, n int64, text string) {
	d.Opened = time.Unix(n, 0).UTC()
	d.Hour = time.Unix(n, 0).In(time.FixedZone("inn", 3600)).Hour()
	d.Hour = time.Unix(n, 0).Truncate(time.Hour).UTC().Hour()
	d.Hour = ctx.Date().Hour()
	_, d.Hour = ctx.Date().Zone()
	_ = ctx.Date().Sub(time.Unix(n, 0))
	_ = ctx.Date().Sub(epoch)
	_ = ctx.Date().Local().Unix()
	_ = ctx.Date().In(time.Local).Equal(epoch)
	d.Opened = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	d.Opened, _ = time.Parse(time.DateOnly, text)
	_, _ = time.LoadLocation("UTC")

	then := time.Unix(n, 0)
	_ = then.Before(ctx.Date())
	then = then.UTC()
	d.Hour = then.Hour()
	parsed, _ := time.Parse(time.RFC3339, text)
	d.Hour = parsed.Hour()

	_ = expiry(n).After(ctx.Date())
	d.Opened = tomorrow(dates.FromSeconds(n)).UTC()
	_ = dates.Age(ctx.Date(), time.Unix(n, 0))
	d.Hour = hourOf(time.Unix(n, 0))
}

func expiry(n int64) time.Time { return dates.FromSeconds(n).Add(time.Hour) }

func tomorrow(t time.Time) time.Time { return t.Add(24 * time.Hour) }

func hourOf(t time.Time) int {
	t = t.UTC()
	return t.Hour()
}

func opened(n int64) (diary, error) {
	return diary{Opened: time.Unix(n, 0)}, nil // want `opened depends on the local time zone`
}

func answers(*diary, *lifecycle.Context, bus.None) (time.Time, error) {
	return time.Unix(0, 0), nil // want `answers depends on the local time zone`
}

var changes = []lifecycle.Change{
	lifecycle.Converted(bus.NewEvent[diary]("diary", "opened"), opened),
	lifecycle.MigrateSlot("rearrange", func(*lifecycle.Slot) error {
		return fmt.Errorf("%v", time.Now()) // want `reads the wall clock`
	}),
}
