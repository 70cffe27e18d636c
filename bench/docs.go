package main

import (
	"fmt"
	"maps"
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

// writeDocs measures what performance.md shows, or only the colony, and rewrites those parts of it.
func (o *options) writeDocs() error {
	path := filepath.Join(o.docs, "performance.md")
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	setting, text := hardware(o.quick), string(page)
	parts := colonyPart(must(runAll(o, colonyPoints, colonyTable)), setting)
	if !o.colony {
		results, findings := must(runAll(o, rows, rowTable, besideTable)), must(runAll(o, points, alsoTable))
		maps.Copy(parts, pageParts(results, findings, setting))
		if err := os.WriteFile(filepath.Join(o.docs, "images", "performance.svg"), []byte(chart(results)), 0o644); err != nil {
			return err
		}
	}
	for name, part := range parts {
		if text, err = replacePart(text, name, part); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return os.WriteFile(path, []byte(text), 0o644)
}

func colonyPart(findings []finding, hardware string) map[string]string {
	return map[string]string{"colony": colonyTable(findings).markdown() + "\n" + hardware}
}

func pageParts(results []result, findings []finding, hardware string) map[string]string {
	return map[string]string{
		"table":    rowTable(results).markdown(),
		"beside":   besideTable(results).markdown(),
		"hardware": hardware,
		"short":    shortfalls(results, findings),
		"also":     alsoTable(findings).markdown(),
	}
}

// replacePart replaces what stands between <!-- name --> and <!-- /name -->.
func replacePart(page, name, part string) (string, error) {
	opening, closing := "<!-- "+name+" -->", "<!-- /"+name+" -->"
	before, rest, _ := strings.Cut(page, opening)
	_, after, found := strings.Cut(rest, closing)
	if !found {
		return "", fmt.Errorf("there is no %s with a %s after it", opening, closing)
	}
	return before + opening + "\n" + part + closing + after, nil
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
