package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/load"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/reprise/reprise/internal/durable"
)

// part is a generated piece of a page. The page's path starts from the docs folder.
type part struct{ page, name, text string }

const performancePage, readmePage = "performance.md", "../README.md"

// writeDocs measures what the docs show, or only the colony, and rewrites those parts of them.
func (o *options) writeDocs() error {
	if _, err := os.Stat(filepath.Join(o.docs, performancePage)); err != nil {
		return err
	}
	setting := hardware(o.quick)
	if !o.colony {
		results := must(runAll(o, rows, rowTable, besideTable))
		if err := os.WriteFile(filepath.Join(o.docs, "images", "performance.svg"), []byte(chart(results)), 0o644); err != nil {
			return err
		}
		if err := o.write(rowParts(results, must(runAll(o, points, alsoTable)), setting)); err != nil {
			return err
		}
	}
	return o.write(colonyParts(must(runAll(o, colonyPoints, colonyTable)), setting))
}

func (o *options) write(parts []part) error {
	for _, p := range parts {
		path := filepath.Join(o.docs, p.page)
		page, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		text, err := replacePart(string(page), p.name, p.text)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func colonyParts(findings []finding, hardware string) []part {
	return []part{
		{performancePage, "colony", colonyTable(findings).markdown() + "\n" + hardware},
		{readmePage, "colony", headlineTable(findings).markdown()},
	}
}

func rowParts(results []result, findings []finding, hardware string) []part {
	return []part{
		{performancePage, "table", rowTable(results).markdown()},
		{performancePage, "beside", besideTable(results).markdown()},
		{performancePage, "hardware", hardware},
		{performancePage, "short", shortfalls(results, findings)},
		{performancePage, "also", alsoTable(findings).markdown()},
		{readmePage, "rows", extremesTable(results).markdown() + "\n" + tallyOf(results)},
	}
}

// replacePart replaces what stands between <!-- name --> and <!-- /name -->.
func replacePart(page, name, text string) (string, error) {
	opening, closing := "<!-- "+name+" -->", "<!-- /"+name+" -->"
	before, rest, _ := strings.Cut(page, opening)
	_, after, found := strings.Cut(rest, closing)
	if !found {
		return "", fmt.Errorf("there is no %s with a %s after it", opening, closing)
	}
	return before + opening + "\n" + text + closing + after, nil
}

// shortfalls lists every missed target, and every peer that is ahead.
func shortfalls(results []result, findings []finding) string {
	var b strings.Builder
	for _, r := range results {
		if r.missed() {
			fmt.Fprintf(&b, "- `%s` misses its target: %s against %s.\n", r.name, times(r.lead(1)), times(r.target))
		}
		for i := 1; i < len(r.sides); i++ {
			if r.lead(i) < 1 {
				fmt.Fprintf(&b, "- On `%s` a peer is %s ahead: %s.\n", r.name, times(1/r.lead(i)), r.sides[i])
			}
		}
	}
	for _, f := range findings {
		if f.missed() {
			fmt.Fprintf(&b, "- `%s` misses a limit. %s: %s against %s.\n", f.Name, f.What, digits(f.Value)+f.Unit, digits(f.Limit)+f.Unit)
		}
	}
	if b.Len() == 0 {
		return "Every target is met, and no peer is ahead.\n"
	}
	return b.String()
}

func hardware(quick bool) string {
	model := "unknown processor"
	if all, err := cpu.Info(); err == nil && len(all) > 0 {
		model = all[0].ModelName
	}
	busy := ""
	if average, err := load.Avg(); err == nil {
		busy = fmt.Sprintf(" The load average before the run was %.1f.", average.Load1)
	}
	versions := []string{runtime.Version()}
	build, _ := debug.ReadBuildInfo()
	for _, d := range build.Deps {
		switch d.Path {
		case "github.com/nats-io/nats-server/v2", "github.com/tidwall/wal", "go.uber.org/fx", "github.com/goccy/go-json":
			versions = append(versions, strings.TrimPrefix(d.Path, "github.com/")+" "+d.Version)
		}
	}
	return fmt.Sprintf("Medians of %d rounds on %d cores (%s), %.0f GiB of memory, %s/%s. Overwriting and syncing 4 KiB takes %s there.%s\nVersions: %s.\n",
		(&trial{quick: quick}).rounds(), runtime.GOMAXPROCS(0), model, float64(must(mem.VirtualMemory()).Total)/(1<<30),
		runtime.GOOS, runtime.GOARCH, span(syncTime(1000).Seconds()), busy, strings.Join(versions, ", "))
}

func syncTime(tries int) time.Duration {
	file, page := must(os.CreateTemp(scratch, "")), make([]byte, 4096)
	defer file.Close()
	return medianLatency(tries, func(int) {
		must(file.WriteAt(page, 0))
		check(durable.SyncData(file))
	})
}
