package replay

import "time"

// WithClock makes [Profile] read a test's clock.
func (o ProfileOptions) WithClock(now func() time.Duration) ProfileOptions {
	o.now = now
	return o
}
