package main

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/shirou/gopsutil/v4/process"
)

// diskWrites runs the real Arena with nobody at the controls, and counts all that its process
// has the disk write: whole pages of the log, the sidecar, recovery points and autosaves.
func diskWrites(t *trial) []finding {
	binary := filepath.Join(t.dir(), "arena.exe")
	start(nil, "go", "build", "-C", "..", "-o", binary, "./examples/arena").wait(0)
	games := []struct {
		subject string
		limit   float64

		node    *child
		written int64
	}{{limit: 100}, {subject: "app.arena.bitten"}, {subject: "app.>"}}
	for i := range games {
		g, dir := &games[i], t.dir()
		g.node = start(nil, binary, "run", "--dir", dir)
		t.cleanup(g.node.kill)
		if url := g.node.url(dir); g.subject != "" {
			listener := t.plain(url)
			must(listener.Subscribe(g.subject, func(*nats.Msg) {}))
			check(listener.Flush())
		}
		g.written = g.node.written()
	}
	span := time.Duration(t.size(35, 130)) * time.Second // so that it holds recovery points and autosaves
	time.Sleep(span)
	var findings []finding
	for _, g := range games {
		f := finding{What: "Written to the disk by an idle Arena, in an hour", Limit: g.limit, Unit: " MB", Detail: fmt.Sprint("From ", span)}
		if g.subject != "" {
			f.What = fmt.Sprintf("The same with a subscriber of `%s`", g.subject)
		}
		f.Value = float64(g.node.written()-g.written) / 1e6 / span.Hours()
		findings = append(findings, f)
	}
	return findings
}

// written returns the bytes that the process has sent to the disk: on Linux, its write_bytes.
func (c *child) written() int64 {
	return int64(must((&process.Process{Pid: int32(c.cmd.Process.Pid)}).IOCounters()).DiskWriteBytes)
}
