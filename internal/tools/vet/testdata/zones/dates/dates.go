// Package dates has helpers that take and give times.
package dates

import "time"

func FromSeconds(n int64) time.Time { return time.Unix(n, 0) }

func Age(now, born time.Time) time.Duration { return now.Sub(born) }

func IsNight(t time.Time) bool { return t.Hour() < 6 }
