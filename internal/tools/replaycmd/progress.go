package replaycmd

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/reprise/reprise/internal/cmdline"
)

// progressDelay is how long work goes on before it gets a progress bar.
const progressDelay = 300 * time.Millisecond

// progressBar returns what draws a bar on a terminal, and what wipes it. On any
// other stream report is nil.
func progressBar(w io.Writer) (report func(done, total uint64), wipe func()) {
	if !cmdline.IsTerminal(w) {
		return nil, func() {}
	}
	var bar *progressbar.ProgressBar
	started := time.Now()
	report = func(done, total uint64) {
		if bar == nil && time.Since(started) > progressDelay {
			bar = progressbar.NewOptions64(int64(total), progressbar.OptionSetWriter(w), progressbar.OptionSetDescription("replaying"),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		}
		if bar != nil {
			_ = bar.Set64(int64(done)) // a bar that cannot be drawn stops nothing
		}
	}
	return report, func() {
		if bar != nil {
			_ = bar.Finish()
		}
	}
}
